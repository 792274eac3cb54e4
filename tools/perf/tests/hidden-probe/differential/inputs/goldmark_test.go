// SPDX-License-Identifier: GPL-2.0
package workload

import (
	"os"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
)

// TestConvert renders input.md with every extension.
func TestConvert(t *testing.T) {
	source, err := os.ReadFile("input.md")
	if err != nil {
		t.Fatal(err)
	}
	converter := goldmark.New(
		goldmark.WithExtensions(extension.GFM, extension.DefinitionList, extension.Footnote,
			extension.Typographer),
		goldmark.WithParserOptions(parser.WithAttribute(), parser.WithAutoHeadingID()))
	if err := converter.Convert(source, os.Stdout); err != nil {
		t.Fatal(err)
	}
}

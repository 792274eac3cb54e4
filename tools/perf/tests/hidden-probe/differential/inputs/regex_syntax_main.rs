// SPDX-License-Identifier: GPL-2.0
// Parses, translates and prints patterns, valid and invalid. Appended to the crate's lib.rs.

fn main() {
    let patterns = [
        r"^(?P<year>\d{4})-(\d{1,2}?)\b|[[:alpha:]&&[^x-z]]+$",
        r"(?i)stra\x{df}e|(?-u:\w\xff[a-f--c])*?",
        r"(?x) a \s b # comment",
        r"\p{Greek}\P{Lu}[\pN~~0-5]\p{sc=Hira}.\A\z\B",
        r"(foo|bar|ba[rz]){2}quux?(?s:.)\141\u0041",
        r"(?i-u)[a-c][^\d]|(?m:^)|",
        r"(unclosed", r"[z-a]", r"a{2,1}", r"\p{Absent}", r"(?P<a>)(?P<a>)", "(?x)\n*",
    ];

    for pattern in patterns {
        if let Ok(tree) = ast::parse::Parser::new().parse(pattern) {
            println!("{} {:?}", tree, tree.span());
        }
        match ParserBuilder::new().octal(true).allow_invalid_utf8(true).build().parse(pattern) {
            Ok(tree) => {
                let mut prefixes = hir::literal::Literals::prefixes(&tree);
                let suffixes = hir::literal::Literals::suffixes(&tree);

                println!("{} {:?} {:?}", tree, prefixes.unambiguous_prefixes(), suffixes);
                println!("{:?} {:?}", prefixes.longest_common_prefix(), prefixes.trim_suffix(1));
                println!("{:?} {}", suffixes.longest_common_suffix(), escape(pattern));
                prefixes.reverse();
            }
            Err(error) => println!("{}", error),
        }
    }
    println!("{:?}", utf8::Utf8Sequences::new('\0', '\u{10ffff}').collect::<Vec<_>>());
}

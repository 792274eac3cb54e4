# SPDX-License-Identifier: GPL-2.0
"""The jobs that aggregate, each with our options and the equivalent bpftrace script."""

from dataclasses import dataclass

FIND = "uprobe:./requests:find_entry"
SERVE = "uprobe:./requests:serve_request"
START, DONE = "usdt:./requests:request_start", "usdt:./requests:request_done"
FIND_RETURN, SERVE_RETURN = (event.replace("uprobe", "uretprobe") for event in (FIND, SERVE))
# Each pattern has one group, whose matches add up to the number of calls.
GROUP_HITS = r'"group".*"hits" : (\d+)'
TIMED_CALLS = r'"counter-value".*"calls" : (\d+)'
MAP_VALUES = r"(?:^@|\]): (\d+)$"
BAR_COUNTS = r"^[\[(].*[\])] +(\d+) \|"


@dataclass(frozen=True)
class Query:
    name: str
    options: tuple[str, ...]  # of perf
    script: str
    pattern: str = GROUP_HITS
    script_pattern: str = MAP_VALUES  # empty if its output lacks the count
    sizes: tuple[int, ...] = (10, 600_000)
    traps_per_call: int = 1


def make_options(event: str, options: str) -> tuple[str, ...]:
    return ("probe-stat", "-e", event, *options.split())


def make_timed_script(start: str, end: str, key: str, statement: str) -> str:
    return (f"{start} {{ @start[{key}] = nsecs; }} {end} /@start[{key}]/ "
            f"{{ $ns = nsecs - @start[{key}]; {statement}; delete(@start, {key}); }}")


PAIRED = (10, 200_000)
QUERIES = [
    Query("--group-by a string, --sum",
          make_options(f"{FIND} name=$arg1:string size=$arg2:u64", "-j --group-by name --sum size"),
          f"{FIND} {{ @[str(arg0)] = sum(arg1); }}", r'"group".*"size" : (\d+)'),
    Query("--group-by a distinct number",
          make_options(f"{FIND} index=$arg3:u64", "-j --group-by index"),
          f"{FIND} {{ @[arg2] = count(); }}", sizes=(65_536, 1_000_000)),
    Query("--hist", make_options(f"{FIND} index=$arg3:u64", "-j --hist index"),
          f"{FIND} {{ @ = hist(arg2); }}", r'"count" : (\d+)', r"^[\[(].* (\d+) \|"),
    Query("--sort, --top",
          make_options(f"{FIND} name=$arg1:string", "-j --group-by name --sort hits --top 5"),
          f"{FIND} {{ @[str(arg0)] = count(); }} END {{ print(@, 5); clear(@); }}",
          script_pattern=""),
    Query("--group-by caller", make_options(FIND, "-j --group-by caller"),
          f'{FIND} {{ @[usym(*(uint64 *)reg("sp"))] = count(); }}'),
    Query("--group-by stack, --folded", make_options(FIND, "--group-by stack --folded"),
          f"{FIND} {{ @[ustack] = count(); }}", r";find_entry (\d+)$"),
    Query("--prometheus", make_options(FIND, "--prometheus"), f"{FIND} {{ @ = count(); }}",
          r"^\w*hits_total{.*} (\d+)$"),
    Query("--latency, --group-by",
          make_options(f"{FIND} name=$arg1:string", "-j --latency --group-by name"),
          f"{FIND} {{ @name[tid] = str(arg0); }} "
          + make_timed_script(FIND, FIND_RETURN, "tid",
                              "@ns[@name[tid]] = hist($ns); delete(@name, tid)"),
          r'"group".*"calls" : (\d+)', BAR_COUNTS, PAIRED, 2),
    Query("--end-event", make_options(START, f"-j --latency --end-event {DONE}"),
          make_timed_script(START, DONE, "tid", "@ns = hist($ns)"),
          TIMED_CALLS, BAR_COUNTS, PAIRED, 2),
    Query("--end-event, --match",
          make_options(START, f"-j --latency --end-event {DONE} --match arg1"),
          make_timed_script(START, DONE, "arg0", "@ns = hist($ns)"),
          TIMED_CALLS, BAR_COUNTS, PAIRED, 2),
    Query("--within", make_options(FIND, f"-j --within {SERVE}"),
          f"{SERVE} {{ @inside[tid] = 1; }} {SERVE_RETURN} {{ delete(@inside, tid); }} "
          f"{FIND} /@inside[tid]/ {{ @ = count(); }}",
          r'find_entry".*"hits" : (\d+)', MAP_VALUES, PAIRED, 3),
    Query("--call-tree", make_options(f"{SERVE},{FIND}", "-j --call-tree"),
          f"{SERVE},{FIND} {{ @depth[tid]++; @start[tid, @depth[tid]] = nsecs; }} "
          f"{SERVE_RETURN},{FIND_RETURN} {{ $depth = @depth[tid]; "
          "@ns[$depth, probe] = stats(nsecs - @start[tid, $depth]); @depth[tid] = $depth - 1; }",
          r'find_entry"\], "calls" : (\d+)', r"find_entry\]: count (\d+)", PAIRED, 4),
    Query("values at a return",
          ("trace", "-e", f"{FIND_RETURN} name=$arg1:string $duration"),
          f"{FIND} {{ @name[tid] = arg0; }} "
          + make_timed_script(FIND, FIND_RETURN, "tid",
                              'printf("%s %d\\n", str(@name[tid]), $ns); delete(@name, tid)'),
          r"where id = (\?)", r"where id = (\?)", (10, 2000), 2),
]

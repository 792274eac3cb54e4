// SPDX-License-Identifier: GPL-2.0
/* Reads the records of mmap, exec and fork, and applies them in the order of their times. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/event.h"
#include "util/machine.h"
#include "util/map.h"
#include "util/maps.h"
#include "util/sample.h"
#include "util/symbol.h"
#include "util/synthetic-events.h"
#include "util/thread.h"
#include "util/time-utils.h"
#include "util/vdso.h"
#include "util/bpf_skel/hidden_probe/stack_abi.h"
#include "util/hidden-probe/core/array.h"
#include "side-band.h"

constexpr int RING_SIZE = 512 << 10;
/* Processes that have exited are removed once there are this many new ones. */
constexpr size_t SWEEP_INTERVAL = 512;

/* A record of the kernel, or else the first hit of a region. */
struct record {
	u64 time;
	union perf_event *event;
	u32 region;
};

enum region_state : u8 {
	REGION_UNSEEN,
	REGION_QUEUED,
	REGION_RESOLVED,
};

struct processes {
	HPROBE_ARRAY_OF(struct thread *);
};

struct hprobe_side_band {
	struct hprobe_side_band_opts opts;
	struct perf_buffer *rings;
	int map_fd;
	int stop_fd;
	pthread_t reader;
	bool has_reader;
	const void *thread_start;

	pthread_mutex_t lock;	/* for the remaining members, and for reading @rings */
	struct machine machine; /* it has one struct thread for each process */
	struct {
		HPROBE_ARRAY_OF(struct record);
	} queue;
	size_t nr_survivors; /* of the last sweep */
	u32 nr_seen_regions; /* all up to this ID have been queued */
	bool is_out_of_memory;
	enum region_state states[HPROBE_MAX_REGIONS + 1];
	struct map *maps[HPROBE_MAX_REGIONS + 1];
};

static enum bpf_perf_event_ret queue_event(void *context, int, struct perf_event_header *header)
{
	struct hprobe_side_band *side_band = context;
	struct record record = {};

	if (header->type != PERF_RECORD_MMAP2 && header->type != PERF_RECORD_FORK &&
	    !(header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC))
		return LIBBPF_PERF_EVENT_CONT;
	memcpy(&record.time, (void *)header + header->size - sizeof(u64), sizeof(u64));
	record.event = memdup(header, header->size);
	if (!record.event || hprobe_array__add(&side_band->queue, record)) {
		side_band->is_out_of_memory = true;
		free(record.event);
	}
	return LIBBPF_PERF_EVENT_CONT;
}

static void queue_regions(struct hprobe_side_band *side_band)
{
	u32 last = min_t(u32, READ_ONCE(*side_band->opts.nr_regions), HPROBE_MAX_REGIONS);

	for (u32 id = side_band->nr_seen_regions + 1; id <= last; id++) {
		u64 time = __atomic_load_n(&side_band->opts.regions[id].time, __ATOMIC_ACQUIRE);
		struct record record = { time, .region = id };
		bool is_new = time && !side_band->states[id];

		if (is_new && !hprobe_array__add(&side_band->queue, record))
			side_band->states[id] = REGION_QUEUED;
		if (side_band->states[id] && side_band->nr_seen_regions == id - 1)
			side_band->nr_seen_regions = id;
	}
}

static int add_mapping(const struct perf_tool *, union perf_event *event, struct perf_sample *,
		       struct machine *machine)
{
	if (event->header.type != PERF_RECORD_MMAP2)
		return 0;
	/* For the usual name, perf would write its own vDSO to a temporary file. */
	if (is_vdso_map(event->mmap2.filename))
		strcpy(event->mmap2.filename, "[vDSO]");
	event->mmap2.tid = event->mmap2.pid;
	return machine__process_mmap2_event(
		machine, event, &(struct perf_sample){ .cpumode = PERF_RECORD_MISC_USER });
}

static bool is_followed(struct hprobe_side_band *side_band, pid_t pid)
{
	struct thread *process = machine__find_thread(&side_band->machine, pid, pid);

	thread__put(process);
	return pid > 0 && (process || side_band->opts.is_system_wide);
}

static void remove_process(struct machine *machine, pid_t pid)
{
	struct thread *process = machine__find_thread(machine, pid, pid);

	if (process)
		machine__remove_thread(machine, process);
	thread__put(process);
}

static void apply_event(struct hprobe_side_band *side_band, union perf_event *event)
{
	struct machine *machine = &side_band->machine;
	pid_t pid = event->comm.pid; /* each of the three types starts with it */

	if (event->header.type == PERF_RECORD_FORK) {
		if (event->fork.pid != event->fork.tid)
			return;
		remove_process(machine, pid);
		event->fork.ptid = event->fork.ppid;
		if (is_followed(side_band, event->fork.ppid))
			machine__process_fork_event(machine, event, &(struct perf_sample){});
	} else if (!is_followed(side_band, pid)) {
		return;
	} else if (event->header.type == PERF_RECORD_MMAP2) {
		add_mapping(NULL, event, NULL, machine);
	} else {
		remove_process(machine, pid);
		thread__put(machine__findnew_thread(machine, pid, pid));
	}
}

static struct map *find_map(struct machine *machine, const struct hprobe_region *region)
{
	struct thread *process = machine__find_thread(machine, region->pid, region->pid);
	struct map *map = process ? maps__find(thread__maps(process), region->address) : NULL;

	thread__put(process);
	return map;
}

static void resolve_region(struct hprobe_side_band *side_band, u32 id)
{
	const struct hprobe_region *region = &side_band->opts.regions[id];
	struct machine *machine = &side_band->machine;
	union perf_event event = {};

	side_band->states[id] = REGION_RESOLVED;
	side_band->maps[id] = find_map(machine, region);
	if (side_band->maps[id] || !region->is_file)
		return;
	/* There is no record of an mremap(), or from a CPU that came online during the run. */
	perf_event__synthesize_mmap_events(NULL, &event, region->tid, region->pid, add_mapping,
					   machine, false);
	side_band->maps[id] = find_map(machine, region);
}

static int compare_records(const void *left, const void *right)
{
	const struct record *a = left, *b = right;

	return hprobe_compare_u64(a->time, b->time);
}

/* Apply the records up to the past time @end. A later one may still lack its predecessors. */
static void replay_records(struct hprobe_side_band *side_band, u64 end)
{
	size_t nr_kept = 0;

	queue_regions(side_band);
	perf_buffer__consume(side_band->rings);
	hprobe_array__sort(&side_band->queue, compare_records);
	hprobe_array__for_each(&side_band->queue, record) {
		if (record->time > end) {
			side_band->queue.entries[nr_kept++] = *record;
		} else if (record->event) {
			apply_event(side_band, record->event);
			free(record->event);
		} else {
			resolve_region(side_band, record->region);
		}
	}
	side_band->queue.nr = nr_kept;
}

static int list_if_exited(struct thread *process, void *context)
{
	struct processes *exited = context;

	if (kill(thread__pid(process), 0) && errno == ESRCH && !hprobe_array__add(exited, process))
		thread__get(process);
	return 0;
}

/* A process is removed only after all that it did has been replayed. */
static void replay_and_sweep(struct hprobe_side_band *side_band)
{
	struct machine *machine = &side_band->machine;
	bool sweeps = threads__nr(&machine->threads) > side_band->nr_survivors + SWEEP_INTERVAL;
	struct processes exited = {};

	if (sweeps)
		machine__for_each_thread(machine, list_if_exited, &exited);
	replay_records(side_band, rdclock());
	hprobe_array__for_each(&exited, process) {
		pid_t pid = thread__pid(*process);
		struct thread *current = machine__find_thread(machine, pid, pid);

		/* Otherwise the pid has been reused. */
		if (RC_CHK_EQUAL(current, (*process)))
			machine__remove_thread(machine, current);
		thread__put(current);
		thread__put(*process);
	}
	free(exited.entries);
	if (sweeps)
		side_band->nr_survivors = threads__nr(&machine->threads);
}

static void *run_reader(void *context)
{
	struct hprobe_side_band *side_band = context;
	struct pollfd fds[] = {
		{ side_band->stop_fd, .events = POLLIN },
		{ perf_buffer__epoll_fd(side_band->rings), .events = POLLIN },
	};

	WRITE_ONCE(side_band->thread_start, __builtin_return_address(0));
	while (poll(fds, ARRAY_SIZE(fds), -1) < 0 || !fds[0].revents) {
		pthread_mutex_lock(&side_band->lock);
		replay_and_sweep(side_band);
		pthread_mutex_unlock(&side_band->lock);
	}
	return NULL;
}

/* Events of CPUs, unlike those of tasks, survive a privileged exec and do not slow a fork. */
static int open_rings(struct hprobe_side_band *side_band)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.read_format = PERF_FORMAT_LOST,
		.sample_id_all = true,
		.mmap = true,
		.mmap2 = true,
		.comm = true,
		.comm_exec = true,
		.task = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.watermark = true,
		.wakeup_watermark = RING_SIZE / 16,
	};

	side_band->map_fd = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "side_band", sizeof(u32),
					   sizeof(u32), libbpf_num_possible_cpus(), NULL);
	if (side_band->map_fd < 0)
		return side_band->map_fd;
	side_band->rings = perf_buffer__new_raw(side_band->map_fd, RING_SIZE / getpagesize(), &attr,
						queue_event, side_band, NULL);
	return side_band->rings ? 0 : -errno;
}

/* A process may exit meanwhile, so errors are ignored. */
static void add_running_processes(struct hprobe_side_band *side_band)
{
	struct machine *machine = &side_band->machine;

	symbol_conf.no_buildid_mmap2 = true;
	if (side_band->opts.is_system_wide)
		perf_event__synthesize_threads(NULL, add_mapping, machine, true, false, 1);
	else if (side_band->opts.threads)
		perf_event__synthesize_thread_map(NULL, side_band->opts.threads, add_mapping,
						  machine, true, false);
	else
		thread__put(machine__findnew_thread(machine, getpid(), getpid()));
}

/* Perf's signals must interrupt the main thread. */
static int start_reader(struct hprobe_side_band *side_band)
{
	sigset_t all, previous;
	int ret;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);
	ret = -pthread_create(&side_band->reader, NULL, run_reader, side_band);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	side_band->has_reader = !ret;
	return ret;
}

int hprobe_side_band__start(const struct hprobe_side_band_opts *opts,
			    struct hprobe_side_band **result)
{
	struct hprobe_side_band *side_band = calloc(1, sizeof(*side_band));
	int ret;

	if (!side_band || machine__init(&side_band->machine, "", HOST_KERNEL_ID)) {
		free(side_band);
		return -ENOMEM;
	}
	*result = side_band;
	side_band->opts = *opts;
	side_band->map_fd = -1;
	pthread_mutex_init(&side_band->lock, NULL);
	side_band->stop_fd = eventfd(0, EFD_CLOEXEC);
	ret = side_band->stop_fd < 0 ? -errno : open_rings(side_band);
	if (ret)
		return ret;
	add_running_processes(side_band);
	return start_reader(side_band);
}

void hprobe_side_band__delete(struct hprobe_side_band *side_band)
{
	if (!side_band)
		return;
	if (side_band->has_reader) {
		eventfd_write(side_band->stop_fd, 1);
		pthread_join(side_band->reader, NULL);
	}
	perf_buffer__free(side_band->rings);
	if (side_band->map_fd >= 0)
		close(side_band->map_fd);
	if (side_band->stop_fd >= 0)
		close(side_band->stop_fd);
	hprobe_array__for_each(&side_band->queue, record)
		free(record->event);
	free(side_band->queue.entries);
	for (u32 id = 1; id <= min_t(u32, *side_band->opts.nr_regions, HPROBE_MAX_REGIONS); id++)
		map__put(side_band->maps[id]);
	machine__exit(&side_band->machine);
	free(side_band);
}

struct map *hprobe_side_band__find_map(struct hprobe_side_band *side_band, u32 id)
{
	struct map *map;

	pthread_mutex_lock(&side_band->lock);
	if (side_band->states[id] != REGION_RESOLVED)
		replay_records(side_band, max_t(u64, rdclock(), side_band->opts.regions[id].time));
	map = side_band->maps[id];
	pthread_mutex_unlock(&side_band->lock);
	return map;
}

/* A PERF_RECORD_LOST is written only with the next record that fits, so this reads the counts. */
bool hprobe_side_band__has_lost_records(struct hprobe_side_band *side_band)
{
	bool has_lost = READ_ONCE(side_band->is_out_of_memory);

	for (size_t i = 0; i < perf_buffer__buffer_cnt(side_band->rings); i++) {
		struct {
			u64 value;
			u64 lost;
		} counts;

		if (read(perf_buffer__buffer_fd(side_band->rings, i), &counts, sizeof(counts)) ==
		    sizeof(counts))
			has_lost |= counts.lost != 0;
	}
	return has_lost;
}

const void *hprobe_side_band__get_thread_start(struct hprobe_side_band *side_band)
{
	return READ_ONCE(side_band->thread_start);
}

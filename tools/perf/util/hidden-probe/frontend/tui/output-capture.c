// SPDX-License-Identifier: GPL-2.0
/* The temporary file that captures the command's terminal output. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <sys/stat.h>
#include "output-capture.h"

constexpr int KEPT_BYTES = 16 << 20;

int hprobe_output_capture__open(struct hprobe_output_capture *output_capture)
{
	output_capture->null_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (output_capture->null_fd < 0)
		return -errno;
	output_capture->file = tmpfile();
	if (!output_capture->file) {
		int ret = -errno;

		close(output_capture->null_fd);
		return ret;
	}
	fcntl(fileno(output_capture->file), F_SETFD, FD_CLOEXEC);
	fcntl(fileno(output_capture->file), F_SETFL, O_APPEND);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		output_capture->terminal_fds[fd] = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
	return 0;
}

void hprobe_output_capture__redirect(struct hprobe_output_capture *output_capture, bool redirect)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		int target_fd = fd == STDIN_FILENO ? output_capture->null_fd :
						     fileno(output_capture->file);

		if (output_capture->terminal_fds[fd] >= 0)
			dup2(redirect ? target_fd : output_capture->terminal_fds[fd], fd);
	}
}

static off_t get_file_size(const struct hprobe_output_capture *output_capture)
{
	struct stat st;

	return fstat(fileno(output_capture->file), &st) ? 0 : st.st_size;
}

void hprobe_output_capture__trim(struct hprobe_output_capture *output_capture)
{
	off_t excess = output_capture->file ? get_file_size(output_capture) - KEPT_BYTES : 0;

	if (excess > output_capture->dropped &&
	    !fallocate(fileno(output_capture->file), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
		       excess))
		output_capture->dropped = excess;
}

static void replay_output(const struct hprobe_output_capture *output_capture)
{
	off_t offset = output_capture->dropped, end = get_file_size(output_capture);
	char buffer[BUFSIZ];

	if (offset)
		dprintf(STDOUT_FILENO, "[ dropped the first %jd bytes of the command's output ]\n",
			(intmax_t)offset);
	while (offset < end) {
		ssize_t len = pread(fileno(output_capture->file), buffer, sizeof(buffer), offset);

		if (len <= 0 || writen(STDOUT_FILENO, buffer, len) < 0)
			break;
		offset += len;
	}
}

void hprobe_output_capture__close(struct hprobe_output_capture *output_capture)
{
	if (!output_capture->file)
		return;
	hprobe_output_capture__trim(output_capture);
	replay_output(output_capture);
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		if (output_capture->terminal_fds[fd] >= 0)
			close(output_capture->terminal_fds[fd]);
	}
	close(output_capture->null_fd);
	fclose(output_capture->file);
	output_capture->file = NULL;
}

/* The first process of a virtual machine: loads /0.o, /1.o and so on, says what the verifier made of each, and ends. */
#include <bpf/libbpf.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

/* Only the end of a verifier's log says what was wrong. */
static int print_end(enum libbpf_print_level level, const char *format, va_list arguments)
{
	static char text[1 << 24];
	if (level != LIBBPF_WARN)
		return 0;
	vsnprintf(text, sizeof text, format, arguments);
	size_t length = strlen(text);
	for (char *word = text; (word = strstr(word, "object ")); )
		*word = 'O';
	return fputs(text + (length > 1500 ? length - 1500 : 0), stdout);
}

int main(void)
{
	char path[32];
	mkdir("/sys", 0755);
	mount("sys", "/sys", "sysfs", 0, 0);
	libbpf_set_print(print_end);
	for (int number = 0; sprintf(path, "/%d.o", number), access(path, R_OK) == 0; number++) {
		printf("object %d\n", number);
		struct bpf_object *object = bpf_object__open(path);
		printf("verdict: %s\n", object && bpf_object__load(object) == 0 ? "loaded" : "refused");
		bpf_object__close(object);
	}
	fflush(stdout);
	tcdrain(STDOUT_FILENO);
	return reboot(RB_AUTOBOOT);
}

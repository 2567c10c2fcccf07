// Loads the program, and has the kernel run it on one made-up packet. Nothing is attached.
#include <stdio.h>

#include <bpf/bpf.h>

#include "count.skel.h"

int main(void) {
    struct count *program = count__open_and_load();
    if (!program) {
        perror("cannot load the program");
        return errno == EPERM || errno == ENOSYS ? 77 : 1;
    }
    unsigned char packet[64] = {[12] = 0x08};
    LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = packet, .data_size_in = sizeof packet, .repeat = 3);
    if (bpf_prog_test_run_opts(bpf_program__fd(program->progs.count), &run))
        return 1;
    printf("verdict %u, %llu passed, %llu dropped\n", run.retval, program->bss->passed, program->bss->dropped);
    count__destroy(program);
}

// Counts packets by their Ethernet type, and drops those that are not IPv4.
#include <linux/bpf.h>
#include <linux/if_ether.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 16);
    __type(key, __u16);
    __type(value, __u64);
} counts SEC(".maps");

__u64 passed, dropped;

SEC("xdp")
int count(struct xdp_md *context) {
    struct ethhdr *header = (void *)(long)context->data;
    if ((void *)(header + 1) > (void *)(long)context->data_end)
        return XDP_ABORTED;
    __u16 type = bpf_ntohs(header->h_proto);
    __u64 one = 1, *seen = bpf_map_lookup_elem(&counts, &type);
    if (seen)
        __sync_fetch_and_add(seen, 1);
    else
        bpf_map_update_elem(&counts, &type, &one, BPF_NOEXIST);
    if (type == ETH_P_IP) {
        passed++;
        return XDP_PASS;
    }
    dropped++;
    return XDP_DROP;
}

char licence[] SEC("license") = "Dual MIT/GPL";

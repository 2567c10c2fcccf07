//! Zig's own start-up code, formatting and system calls.
const std = @import("std");

pub fn main(init: std.process.Init) !void {
    var buffer: [64]u8 = undefined;
    var out = std.Io.File.stdout().writer(init.io, &buffer);
    try out.interface.print("hello, {s} {d} {d:.2}\n", .{ "world", 42, 1.5 });
    try out.interface.flush();
}

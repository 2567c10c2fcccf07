target triple = "nvptx64"
@counter = external thread_local global i32
define i32 @f() {
  %x = load i32, ptr @counter
  ret i32 %x
}

@g = ifunc void (), ptr @f
define ptr @f() {
  ret ptr null
}

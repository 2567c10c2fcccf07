; Conversions and divisions beyond what the runtime has routines for. Exits with 0 if all hold.
target triple = "loongarch64-unknown-linux-musl"
@big = global i200 -1427247692705959881058285969449495136382746625
@real = global double 0xC950000000000000
define i32 @main() {
  %big = load volatile i200, ptr @big
  %real = load volatile double, ptr @real
  %rounded = sitofp i200 %big to double
  %same = fcmp oeq double %rounded, %real
  %whole = fptosi double %real to i200
  %gap = sub i200 %whole, %big
  %near = icmp eq i200 %gap, 1
  %rest = srem i200 %big, %whole
  %left = icmp eq i200 %rest, -1
  %both = and i1 %same, %near
  %all = and i1 %both, %left
  %status = select i1 %all, i32 0, i32 1
  ret i32 %status
}

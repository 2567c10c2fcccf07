target triple = "nvptx64"
define i32 @f(ptr addrspace(3) %p) {
  %x = call i32 @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x1.b16.p3(ptr addrspace(3) %p)
  ret i32 %x
}
declare i32 @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x1.b16.p3(ptr addrspace(3))
; error:
; error: `llvm.nvvm.ldmatrix.sync.aligned.m8n8.x1.b16.p3` needs `sm_75`
;  --> tensor-cores.ll:3:8
;   |
; 3 |   %x = call i32 @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x1.b16.p3(ptr addrspace(3) %p)
;   |        ^^^^
;   |
;   = note: in `@f`
;   = help: compile with `-mcpu=sm_75`

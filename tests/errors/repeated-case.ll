define void @f(i8 %x) {
  switch i8 %x, label %a [ i8 255, label %a  i8 -1, label %a ]
a:
  ret void
}
; error:
; error: the cases of a `switch` must be distinct integer constants
;  --> repeated-case.ll:2:3
;   |
; 2 |   switch i8 %x, label %a [ i8 255, label %a  i8 -1, label %a ]
;   |   ^^^^^^
;   |
;   = note: in `@f`

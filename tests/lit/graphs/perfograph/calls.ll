; Call edges lead to the callee and back. A standard function is only a token.
; RUN: %opt -passes='print<perfograph>' -disable-output %s | FileCheck %s

; CHECK:     [[ENTRY:n[0-9]+]]: instruction fneg
; CHECK:     [[RETURN:n[0-9]+]]: instruction ret
; CHECK:     [[SEEN:n[0-9]+]]: instruction call depth=0 "call negate"
; CHECK:     [[UNSEEN:n[0-9]+]]: instruction call depth=0 "call elsewhere"
; CHECK:     instruction costly-math depth=0 "call sin"
; CHECK:     [[EXTERNAL:n[0-9]+]]: instruction external depth=0 "elsewhere"
; CHECK:     [[SEEN]] -> [[ENTRY]]: call 0
; CHECK:     [[RETURN]] -> [[SEEN]]: call 0
; CHECK:     [[UNSEEN]] -> [[EXTERNAL]]: call 0
; CHECK:     [[EXTERNAL]] -> [[UNSEEN]]: call 0
; CHECK-NOT: : call
declare double @elsewhere(double)
declare double @sin(double)

define double @negate(double %x) {
  %minus = fneg double %x
  ret double %minus
}

define double @caller(double %x) {
  %a = call double @negate(double %x)
  %b = call double @elsewhere(double %a)
  %c = call double @sin(double %b)
  ret double %c
}

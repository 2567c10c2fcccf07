module asm ".macro twice"

// The routines that code compiled for size calls to save and restore r16 to r27, for a runtime that lacks them.
// Each entry falls through to the one for the next lower pair.

	.macro entry name
	.globl \name
\name:
	.endm

entry __save_r16_through_r27
	memd(r30+#-48) = r27:26
entry __save_r16_through_r25
	memd(r30+#-40) = r25:24
entry __save_r16_through_r23
	memd(r30+#-32) = r23:22
entry __save_r16_through_r21
	memd(r30+#-24) = r21:20
entry __save_r16_through_r19
	memd(r30+#-16) = r19:18
entry __save_r16_through_r17
	memd(r30+#-8) = r17:16
	jumpr r31

entry __restore_r16_through_r27_and_deallocframe
	r27:26 = memd(r30+#-48)
entry __restore_r16_through_r25_and_deallocframe
	r25:24 = memd(r30+#-40)
entry __restore_r16_through_r23_and_deallocframe
	r23:22 = memd(r30+#-32)
entry __restore_r16_through_r21_and_deallocframe
	r21:20 = memd(r30+#-24)
entry __restore_r16_through_r19_and_deallocframe
	r19:18 = memd(r30+#-16)
entry __restore_r16_through_r17_and_deallocframe
	r17:16 = memd(r30+#-8)
	dealloc_return

entry __restore_r16_through_r27_and_deallocframe_before_tailcall
	r27:26 = memd(r30+#-48)
entry __restore_r16_through_r25_and_deallocframe_before_tailcall
	r25:24 = memd(r30+#-40)
entry __restore_r16_through_r23_and_deallocframe_before_tailcall
	r23:22 = memd(r30+#-32)
entry __restore_r16_through_r21_and_deallocframe_before_tailcall
	r21:20 = memd(r30+#-24)
entry __restore_r16_through_r19_and_deallocframe_before_tailcall
	r19:18 = memd(r30+#-16)
entry __restore_r16_through_r17_and_deallocframe_before_tailcall
	r17:16 = memd(r30+#-8)
	{ deallocframe; jumpr r31 }

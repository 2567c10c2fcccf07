define void @f() personality ptr @f {
  %pad = cleanuppad within none []
  unreachable
}

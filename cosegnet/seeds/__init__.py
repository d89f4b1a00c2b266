"""First labels, for round 0, without anybody drawing one."""

package device

// LaunchShaped starts a kernel in that many blocks of that many threads, a multiple of 32.
func (g *Launcher) LaunchShaped(k Kernel, blocks, threads int, args ...Arg) error {
	return g.launch(k, blocks, threads, args)
}

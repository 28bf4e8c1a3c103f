package device

// GPUMemory opens the GPU and returns the bytes that it has, or 0 if there is no limit.
func (q *Queue) GPUMemory() (int, error) {
	if err := q.OpenGPU(); err != nil {
		return 0, err
	}
	return q.gpu.Properties().Memory, nil
}

// RunsKernels is false if a test device stands in for the GPU and runs the host form of each task. It
// is for Tandem's own packages, where an algorithm's two forms share no arrays.
func (q *Queue) RunsKernels() bool { return q.gpu == nil || !q.gpu.hostForms() }

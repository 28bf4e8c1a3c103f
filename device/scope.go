package device

import "errors"

// Read lends f the current elements on the host. f must not change or keep them.
func (a *Array[T]) Read(f func(values []T)) error { return a.hostScope(a.In(), "Read", f) }

// Update lends f the current elements on the host, to change.
func (a *Array[T]) Update(f func(values []T)) error { return a.hostScope(a.InOut(), "Update", f) }

// Overwrite lends f the host's copy, without bringing it up to date. f must set every element.
func (a *Array[T]) Overwrite(f func(values []T)) error { return a.hostScope(a.Out(), "Overwrite", f) }

// ReadDevice is Read on the GPU. f runs with the CUDA context current, and may launch work on
// [Queue.Stream] without waiting for it. Its error is returned, and does not stick to the queue.
func (a *Array[T]) ReadDevice(f func(p Pointer) error) error {
	return a.deviceScope(a.In(), "ReadDevice", f)
}

// UpdateDevice is Update on the GPU; see [Array.ReadDevice].
func (a *Array[T]) UpdateDevice(f func(p Pointer) error) error {
	return a.deviceScope(a.InOut(), "UpdateDevice", f)
}

// OverwriteDevice is Overwrite on the GPU; see [Array.ReadDevice].
func (a *Array[T]) OverwriteDevice(f func(p Pointer) error) error {
	return a.deviceScope(a.Out(), "OverwriteDevice", f)
}

func (a *Array[T]) hostScope(o Operand, event string, f func([]T)) error {
	s := a.storage
	unwritten := s.mask == Unallocated
	if err := o.open(CPU, event); err != nil {
		return err
	}
	defer o.release()
	if unwritten && s.recycled && o.mode == write {
		clear(s.Host) // the caller never sees what another array held
	}
	f(a.Elements(false))
	return nil
}

func (a *Array[T]) deviceScope(o Operand, event string, f func(Pointer) error) error {
	if err := o.open(GPU, event); err != nil {
		return err
	}
	defer o.release()
	return a.Queue().gpu.Bound(func() error { return f(a.pointer()) })
}

func (a *Array[T]) pointer() Pointer { return a.storage.Address + Pointer(a.offset*sizeOf[T]()) }

// open starts a scope.
func (o Operand) open(side Side, event string) error {
	s, q := o.storage, o.storage.queue
	q.mustNotRecord(event)
	s.mustBeFree(q, o.mode, event)
	if err := q.Err(); err != nil {
		return err
	}
	s.notice()
	if err := s.transition(side, o.mode, event); err != nil {
		if errors.Is(err, ErrDevice) { // a copy that fails is work that fails
			q.Fail(err)
		}
		return err
	}
	*o.openScopes()++
	return nil
}

func (o Operand) release() {
	*o.openScopes()--
	o.storage.queue.writeBack()
}

func (o Operand) openScopes() *int {
	if o.mode&write != 0 {
		return &o.storage.writers
	}
	return &o.storage.readers
}

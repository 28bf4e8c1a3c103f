// Package pc provides preconditioners: operators M⁻¹ that are close to A⁻¹ and cheap to apply.
//
// A [PC] checks its arguments, follows changes of its matrix, and hands the work to the [Ops] that
// a type string selects. [Register] adds a type.
//
// Some types are made of solvers, one for each block, field or level. This package does not import
// ksp: such a type describes each as a [Slot], and gets it from the [Nester] that ksp hands it.
package pc

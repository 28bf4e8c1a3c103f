// Package gallery generates test problems of any size. They are the same on every run.
//
//	poisson7:N     7-point Laplacian on N³ cells
//	diffusion7:N   the same, with conductivity log-uniform over two decades
//	convection7:N  7-point upwind convection and diffusion, cell Péclet number near 1; nonsymmetric
//	diffusion27:N  anisotropic diffusion on N³ trilinear cells, one face clamped; N(N+1)² rows
//	elasticity:N   linear elasticity on the same mesh, Poisson ratio 0.3; 3N(N+1)² rows
//	anisotropic7:N poisson7, conducting 1,000 times better along one axis
//	anisotropic9:N the same on N² inner nodes of a mesh of bilinear squares
//	rotated9:N     anisotropic9 with that direction turned by 30°
//	jumps7:N       poisson7 with conductivity 1 or 10⁶, at random in cubes of 4³ cells
//	shuffled7:N    diffusion7 with its cells numbered at random
//	network:N      shifted Laplacian of a graph on 1000N vertices whose degrees follow a power law
//	stokes:N       Stokes flow through N³ staggered cells, with the fields u and p; 4N³ − 2N² rows
//
// stokes is symmetric and indefinite, and all others but convection7 are symmetric positive definite.
// Entries are computed in double precision and then rounded to the scalar type; imaginary parts are zero.
package gallery

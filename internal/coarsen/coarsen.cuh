// What the steps of the set-up share. coarsen.go has the host's versions.

// The bits of a link; see strength.go.
constexpr int LINK_STRONG = 1, LINK_EDGE = 2, LINK_BACK = 4;

// The keys of vertices that are decided; see roots.go.
constexpr int OUT = 0, ROOT = 0x7fffffff;

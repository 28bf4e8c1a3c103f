// What the test's assertions are written in. The headers are included before it.

#include <cstddef>
#include <tuple>
#include <type_traits>

struct Word {};  // any integer, handle or address
struct Real {};  // a number by value, which has registers of its own and so stands last
template <int BYTES>
struct Address {};  // of a variable of that size in Go
template <class T>
struct Named {};  // a constant that has that type in the header

template <class P>
constexpr bool is_word = (std::is_integral_v<P> || std::is_enum_v<P> || std::is_pointer_v<P>) && sizeof(P) <= 8;

template <class P>
constexpr bool takes(Word) {
  return is_word<P>;
}
template <class P, class T>
constexpr bool takes(Named<T>) {
  return std::is_enum_v<P> ? std::is_same_v<P, T> : std::is_integral_v<P>;
}
template <class P, int BYTES>
constexpr bool takes(Address<BYTES>) {
  using Target = std::remove_cv_t<std::remove_pointer_t<P>>;
  if constexpr (std::is_void_v<Target> || std::is_same_v<Target, char>) {
    return true;
  } else {
#ifdef MPI_VERSION  // one variable serves both families, whose handles and statuses differ in size
    return std::is_pointer_v<P> && sizeof(Target) <= BYTES;
#else
    return std::is_pointer_v<P> && sizeof(Target) == BYTES;
#endif
  }
}

template <class... P, class... A>
constexpr bool take_all(std::tuple<P...>*, std::tuple<A...>*) {
  if constexpr (sizeof...(P) == sizeof...(A)) return (takes<P>(A{}) && ...);
  return false;
}

template <bool KEEP, class T>
using Kept = std::conditional_t<KEEP, std::tuple<T>, std::tuple<>>;

// fits says whether a function takes those arguments, and returns in an integer register or not at all.
template <class... A, class R, class... P>
constexpr bool fits(R (*)(P...)) {
  using Parameters = decltype(std::tuple_cat(Kept<is_word<P>, P>{}...));
  using Arguments = decltype(std::tuple_cat(Kept<!std::is_same_v<A, Real>, A>{}...));
  return sizeof...(P) == sizeof...(A) && take_all((Parameters*)nullptr, (Arguments*)nullptr) &&
         is_word<std::conditional_t<std::is_void_v<R>, int, R>>;
}

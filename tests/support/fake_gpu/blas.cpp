// cuBLASLt, cuBLAS and hipBLAS, for products with alpha 1 and beta 0. All are column-major.
#include <algorithm>
#include <complex>
#include <cstring>
#include <map>
#include <type_traits>

#include "support/fake_gpu/fake.hpp"
#include "support/fake_gpu/streams.hpp"
#include "support/hip_on_cuda/cublas_api.hpp"

namespace phalanx::testing::fake {
namespace {

constexpr int kBadValue = 7;

template <class T>
struct Matrix {
  T* data;
  std::int64_t leading;
  std::int64_t stride;
  bool transposed;

  T& at(std::int64_t batch, std::int64_t row, std::int64_t column) const {
    return data[(batch * stride) + (transposed ? (row * leading) + column : (column * leading) + row)];
  }
  [[nodiscard]] Access whole(std::int64_t batch, std::int64_t rows, std::int64_t columns) const {
    const std::int64_t count =
        batch * rows * columns == 0 ? 0 : &at(batch - 1, rows - 1, columns - 1) + 1 - data;
    return {data, static_cast<std::size_t>(std::max<std::int64_t>(count, 0)) * sizeof(T),
            !std::is_const_v<T>};
  }
  [[nodiscard]] bool holds(std::int64_t rows, std::int64_t columns) const {
    return leading >= (transposed ? columns : rows);
  }
};

/// The type of the factors of a product of `T`.
template <class T>
using Factor = std::conditional_t<sizeof(T) == 2, float, T>;

/// Calls `run` with a zero of the type that the vendors number so.
template <class Run>
int with_type(int type, const Run& run) {
  switch (type) {
    case kFloat16: return run(Float16{});
    case kBFloat16: return run(BFloat16{});
    case kFloat32: return run(float{});
    case kFloat64: return run(double{});
    case kComplex64: return run(std::complex<float>{});
    case kComplex128: return run(std::complex<double>{});
    default: return kBadValue;
  }
}

bool is_double(int type) { return type == kFloat64 || type == kComplex128; }

template <class T>
int multiply(void* stream, std::int64_t batch, std::int64_t m, std::int64_t n, std::int64_t k,
             const void* alpha, Matrix<const T> a, Matrix<const T> b, const void* beta, Matrix<T> c) {
  using Sum = std::conditional_t<std::is_floating_point_v<Factor<T>>, double, std::complex<double>>;
  const auto wide = [](auto x) { return Sum(static_cast<Factor<T>>(x)); };
  const auto factor = [&](const void* x) { return wide(*static_cast<const Factor<T>*>(x)); };
  if (factor(alpha) != 1.0 || factor(beta) != 0.0 || !a.holds(m, k) || !b.holds(k, n) || !c.holds(m, n))
    return kBadValue;
  const auto work = [=] {
    for (std::int64_t each = 0; each < batch * m * n; ++each) {
      const std::int64_t pair = each / (m * n);
      Sum sum = 0;
      for (std::int64_t i = 0; i < k; ++i)
        sum += wide(a.at(pair, each % m, i)) * wide(b.at(pair, i, each / m % n));
      c.at(pair, each % m, each / m % n) = static_cast<T>(sum);
    }
  };
  const std::vector accesses{a.whole(batch, m, k), b.whole(batch, k, n), c.whole(batch, m, n)};
  return enqueue(stream, accesses, work) == 0 ? 0 : kBadValue;
}

/// hipBLAS and cuBLAS. A handle holds its stream.
struct Classic {
  static int create(void** made) { return *made = new void* {}, 0; }
  static int set_stream(void* handle, void* stream) { return *static_cast<void**>(handle) = stream, 0; }
  static int set_atomics(void* /*handle*/, int /*mode*/) { return 0; }

  template <class T>
  static int product(void* handle, int form_a, int form_b, int m, int n, int k, const void* alpha, const T* a,
                     int lda, std::int64_t stride_a, const T* b, int ldb, std::int64_t stride_b,
                     const void* beta, T* c, int ldc, std::int64_t stride_c, int batch) {
    const int plain = is_amd ? kHipPlain : 0;
    const int transposed = is_amd ? kHipTransposed : kTransposed;
    if ((form_a != plain && form_a != transposed) || (form_b != plain && form_b != transposed))
      return kBadValue;
    return multiply<T>(*static_cast<void**>(handle), batch, m, n, k, alpha,
                       {a, lda, stride_a, form_a != plain}, {b, ldb, stride_b, form_b != plain}, beta,
                       {c, ldc, stride_c, false});
  }
  static constexpr auto float32 = product<float>;
  static constexpr auto float64 = product<double>;

  static int typed(void* handle, int form_a, int form_b, int m, int n, int k, const void* alpha,
                   const void* a, int type, int lda, std::int64_t stride_a, const void* b, int b_type,
                   int ldb, std::int64_t stride_b, const void* beta, void* c, int c_type, int ldc,
                   std::int64_t stride_c, int batch, int compute, int method) {
    const int single = is_amd ? kHipFloat32 : kComputeFloat32;
    const int twice = is_amd ? kHipFloat64 : kComputeFloat64;
    if (b_type != type || c_type != type || compute != (is_double(type) ? twice : single) ||
        method != (is_amd ? kHipAnyMethod : -1))
      return kBadValue;
    return with_type(type, [&]<class T>(T /*zero*/) {
      return product(handle, form_a, form_b, m, n, k, alpha, static_cast<const T*>(a), lda, stride_a,
                     static_cast<const T*>(b), ldb, stride_b, beta, static_cast<T*>(c), ldc, stride_c, batch);
    });
  }
};

/// Any of cuBLASLt's descriptions.
struct Object {
  int type = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t leading = 0;
  std::map<int, std::int64_t> attributes = {};
};

Object& object(void* handle) { return *static_cast<Object*>(handle); }

struct Lt {
  static int create(void** made) { return *made = new Object, 0; }
  static int destroy(void* handle) { return delete &object(handle), 0; }
  static int set(void* handle, int attribute, const void* value, std::size_t size) {
    std::memcpy(&object(handle).attributes[attribute], value, size);
    return 0;
  }
  static int product_create(void** made, int compute, int type) {
    const bool is_tf32 = compute == kComputeTf32 && type == kFloat32;
    if (!is_tf32 && compute != (is_double(type) ? kComputeFloat64 : kComputeFloat32)) return kBadValue;
    return *made = new Object{type}, 0;
  }
  static int layout_create(void** made, int type, std::uint64_t rows, std::uint64_t columns,
                           std::int64_t leading) {
    *made = new Object{type, static_cast<std::int64_t>(rows), static_cast<std::int64_t>(columns), leading};
    return 0;
  }
  static constexpr auto preference_create = create;
  static constexpr auto product_set = set, layout_set = set, preference_set = set;
  static constexpr auto product_destroy = destroy, layout_destroy = destroy, preference_destroy = destroy;

  static int heuristic(void* /*handle*/, void* /*product*/, void* /*a*/, void* /*b*/, void* /*c*/,
                       void* /*d*/, void* /*preference*/, int /*wanted*/, void* /*results*/, int* found) {
    return *found = 1, 0;
  }

  static int matmul(void* /*handle*/, void* product, const void* alpha, const void* a, void* of_a,
                    const void* b, void* of_b, const void* beta, const void* /*c*/, void* /*of_c*/, void* d,
                    void* of_d, const void* /*algorithm*/, void* /*workspace*/, std::size_t /*bytes*/,
                    void* stream) {
    const auto run = [&]<class T>(T /*zero*/) {
      const auto matrix = []<class U>(U* data, void* layout, bool transposed) {
        return Matrix<U>{data, object(layout).leading, object(layout).attributes[kBatchStride], transposed};
      };
      const auto left = matrix(static_cast<const T*>(a), of_a, object(product).attributes[kFormOfA] != 0);
      const auto right = matrix(static_cast<const T*>(b), of_b, object(product).attributes[kFormOfB] != 0);
      return multiply<T>(stream, object(of_d).attributes[kBatchCount], object(of_d).rows,
                         object(of_d).columns, left.transposed ? object(of_a).rows : object(of_a).columns,
                         alpha, left, right, beta, matrix(static_cast<T*>(d), of_d, false));
    };
    const int type = object(of_d).type;
    if (object(product).type != (type == kFloat16 || type == kBFloat16 ? kFloat32 : type)) return kBadValue;
    return with_type(type, run);
  }
};

}  // namespace

namespace classic {
using Served = Classic;
PHALANX_HIPBLAS_FUNCTIONS(PHALANX_SERVE)
PHALANX_CUBLAS_FUNCTIONS(PHALANX_SERVE)
#define PHALANX_ROW(name, symbol, parameters) \
  PHALANX_SERVE(name, symbol, parameters)     \
  PHALANX_SERVE(name, symbol##_v2, parameters) PHALANX_SERVE(name, cublasGemmStridedBatchedEx, parameters)
PHALANX_HIPBLAS_TYPED_FUNCTIONS(PHALANX_ROW)
#undef PHALANX_ROW
}  // namespace classic

namespace lt {
using Served = Lt;
PHALANX_CUBLASLT_FUNCTIONS(PHALANX_SERVE)
}  // namespace lt

}  // namespace phalanx::testing::fake

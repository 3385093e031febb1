#include "tools/bench/spmv/contenders.hpp"

#if KILN_HAS_CUSPARSE
#include "src/support/build_info.hpp"
#include "src/support/handle.hpp"
#include "src/support/library.hpp"
#include "src/support/system.hpp"
#include "tools/bench/harness/stopwatch.hpp"

#include <cuda.h>
#include <cusparse.h>

#define KILN_SYMBOL(library, name) (library).get<decltype(name)>(#name)

namespace kiln::bench {
namespace {

/// cuSPARSE works in the calling thread's context; kiln uses the device's primary one, but leaves none current.
Handle<CUdevice> enter_primary_context(int index) {
  const Library driver("libcuda.so.1");
  const auto set_current = KILN_SYMBOL(driver, cuCtxSetCurrent);
  const auto release = KILN_SYMBOL(driver, cuDevicePrimaryCtxRelease_v2);
  CUdevice device = 0;
  CUcontext context = nullptr;
  if (KILN_SYMBOL(driver, cuDeviceGet)(&device, index) != CUDA_SUCCESS ||
      KILN_SYMBOL(driver, cuDevicePrimaryCtxRetain)(&context, device) != CUDA_SUCCESS ||
      set_current(context) != CUDA_SUCCESS)
    throw DeviceError("cannot give cuSPARSE the device's context");
  return {device, [=](CUdevice held) {
            set_current(nullptr);
            release(held);
          }};
}

Library open_cusparse() {
  return Library(find_library({"cuSPARSE",
                               "KILN_CUSPARSE",
                               {"libcusparse.so." + std::to_string(CUSPARSE_VER_MAJOR)},
                               {environment("CUDA_HOME").value_or(""), environment("CUDA_PATH").value_or(""),
                                build_info::cuda_root(), "/usr/local/cuda"}}));
}

/// The library, and its view of the vectors.
struct Cusparse {
  explicit Cusparse(const Problem& problem)
      : context(enter_primary_context(problem.device.info().index)), type(problem.single ? CUDA_R_32F : CUDA_R_64F) {
    cusparseHandle_t created = nullptr;
    if (const auto status = KILN_SYMBOL(library, cusparseCreate)(&created); status != CUSPARSE_STATUS_SUCCESS)
      throw UnavailableError(std::string("cuSPARSE does not start: ") + error_text(status));
    handle = {created, KILN_SYMBOL(library, cusparseDestroy)};
    const auto stream = static_cast<cudaStream_t>(StreamRef(problem.stream).native());
    check(KILN_SYMBOL(library, cusparseSetStream)(created, stream));
    x = describe(problem.x.get(), problem.matrix.columns);
    y = describe(problem.y.get(), problem.matrix.rows);
  }

  void check(cusparseStatus_t status) const {
    if (status != CUSPARSE_STATUS_SUCCESS) throw DeviceError(std::string("cuSPARSE failed: ") + error_text(status));
  }

  [[nodiscard]] Handle<cusparseDnVecDescr_t> describe(void* values, int size) const {
    cusparseDnVecDescr_t vector = nullptr;
    check(KILN_SYMBOL(library, cusparseCreateDnVec)(&vector, size, values, type));
    return {vector, KILN_SYMBOL(library, cusparseDestroyDnVec)};
  }

  Library library = open_cusparse();
  decltype(&cusparseGetErrorString) error_text = KILN_SYMBOL(library, cusparseGetErrorString);
  Handle<CUdevice> context;
  cudaDataType type;
  Handle<cusparseHandle_t> handle;
  Handle<cusparseDnVecDescr_t> x, y;
};

/// The matrix, preprocessed for one algorithm.
class CusparseProduct {
public:
  CusparseProduct(std::shared_ptr<const Cusparse> session, const Problem& problem, cusparseSpMVAlg_t algorithm)
      : session_(std::move(session)), algorithm_(algorithm), multiply_(KILN_SYMBOL(session_->library, cusparseSpMV)) {
    const Library& library = session_->library;
    const Csr& shape = problem.matrix;
    cusparseSpMatDescr_t created = nullptr;
    session_->check(KILN_SYMBOL(library, cusparseCreateCsr)(
        &created, shape.rows, shape.columns, shape.nonzeros(), problem.offsets.get(), problem.indices.get(),
        problem.values.get(), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, session_->type));
    matrix_ = {created, KILN_SYMBOL(library, cusparseDestroySpMat)};
    std::size_t bytes = 0;
    call(KILN_SYMBOL(library, cusparseSpMV_bufferSize), {}, &bytes);
    workspace_ = problem.device.allocate(std::max<std::size_t>(bytes, 1));
    // Before CUDA 12.4 there is no such step. It takes what the product takes.
    if (auto* preprocess = library.find<decltype(cusparseSpMV)>("cusparseSpMV_preprocess"))
      call(preprocess, {}, workspace_.get());
    problem.stream.synchronize();
  }

  void multiply(Scalars scalars) const { call(multiply_, scalars, workspace_.get()); }

private:
  template <class Function, class Last> void call(Function* function, Scalars scalars, Last last) const {
    const auto with = [&](auto alpha, auto beta) {
      return function(session_->handle.get(), CUSPARSE_OPERATION_NON_TRANSPOSE, &alpha, matrix_.get(),
                      session_->x.get(), &beta, session_->y.get(), session_->type, algorithm_, last);
    };
    session_->check(session_->type == CUDA_R_64F
                        ? with(scalars.alpha, scalars.beta)
                        : with(static_cast<float>(scalars.alpha), static_cast<float>(scalars.beta)));
  }

  std::shared_ptr<const Cusparse> session_;
  cusparseSpMVAlg_t algorithm_;
  decltype(&cusparseSpMV) multiply_;
  std::shared_ptr<void> workspace_;
  Handle<cusparseSpMatDescr_t> matrix_;
};

} // namespace

std::vector<Contender> cusparse_contenders(const Problem& problem) {
  if (problem.matrix.nonzeros() == 0) return {};
  const auto session = std::make_shared<const Cusparse>(problem);
  std::vector<Contender> contenders;
  for (const auto& [name, algorithm] :
       {std::pair("cuSPARSE ALG1", CUSPARSE_SPMV_CSR_ALG1), std::pair("cuSPARSE ALG2", CUSPARSE_SPMV_CSR_ALG2)}) {
    const CusparseProduct loads_its_kernels(session, problem, algorithm);
    const Stopwatch watch;
    const auto product = std::make_shared<const CusparseProduct>(session, problem, algorithm);
    contenders.push_back({name, std::bind_front(&CusparseProduct::multiply, product), watch.milliseconds()});
  }
  return contenders;
}

} // namespace kiln::bench

#undef KILN_SYMBOL
#else
std::vector<kiln::bench::Contender> kiln::bench::cusparse_contenders(const Problem&) {
  throw UnavailableError("this kiln was built without cusparse.h");
}
#endif

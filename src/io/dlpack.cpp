// DLPack, in both directions.
#include <memory>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <phalanx/creation.hpp>

#include "core/dtypes.hpp"
#include "core/park.hpp"
#include "exec/sharing.hpp"
#include "io/dlpack_abi.hpp"
#include "io/foreign.hpp"
#include "io/type_codes.hpp"

namespace phalanx {
namespace {

namespace dlpack = io::dlpack;

dlpack::DataType data_type(DType dtype) {
  using enum dlpack::Code;
  const auto with = [&](dlpack::Code code) {
    return dlpack::DataType{code, static_cast<std::uint8_t>(8 * itemsize(dtype)), 1};
  };
  if (dtype == DType::Bool) return with(Bool);
  if (core::is_integer(dtype)) return with(core::is_unsigned(dtype) ? UInt : Int);
  if (core::is_complex(dtype)) return with(Complex);
  return with(dtype == DType::BFloat16 ? BFloat : Float);
}

/// What a consumer gets.
struct Offer {
  NativeMemory memory;
  Shape shape;
  DType dtype;
  DLPackDevice device;
  bool copied;
};

std::optional<backend::Stream> consumer_of(std::optional<std::intptr_t> number,
                                           const backend::Interop* interop) {
  if (number == -1) return std::nullopt;
  if (!number) return backend::Stream{nullptr};
  if (interop == nullptr)
    throw ValueError(
        fmt::format("__dlpack__: memory on the host has no streams, and {} was passed", *number));
  return interop->dlpack_stream(*number);
}

Offer make_offer(const Array& x, const DLPackRequest& request, bool can_say_read_only) {
  const DLPackDevice own = dlpack_device(x.device());
  const DLPackDevice usual = exec::can_share(x.device()) ? own : dlpack::kHost;
  const DLPackDevice target = request.device.value_or(usual);
  if (target != usual && target != dlpack::kHost) {
    throw BufferError(fmt::format(
        "__dlpack__: an array on {} cannot be given to the device ({}, {}); ask for the host, (1, 0)",
        to_string(x.device()), target.type, target.id));
  }
  const bool moves = target != own;
  const auto consumer = consumer_of(request.stream, moves ? nullptr : exec::interop(x.device()));
  const bool unsafe = !can_say_read_only && io::is_read_only(x);
  if (request.copy == false && (moves || unsafe)) {
    throw BufferError(
        "__dlpack__: copy=False cannot be met, since " +
        (moves ? fmt::format("an array on {} reaches the host only as a copy", to_string(x.device()))
               : "the array is read-only, and DLPack can say so only from version 1.0"));
  }
  const bool copied = moves || unsafe || (request.copy ? *request.copy : exec::is_part_of_file(x));
  const Array given = moves ? x.to_device(Device("cpu")) : copied ? copy(x) : x;
  return {io::expose(given, consumer), x.shape(), x.dtype(), target, copied};
}

template <class Managed>
Managed* hand_over(Offer offer) {
  struct Held {
    Offer offer;
    Managed managed;
  };
  auto* held = new Held{std::move(offer), {}};
  Offer& kept = held->offer;
  held->managed.tensor = {.data = kept.memory.data.get(),
                          .device = kept.device,
                          .rank = static_cast<std::int32_t>(kept.shape.size()),
                          .dtype = data_type(kept.dtype),
                          .shape = kept.shape.begin(),
                          .strides = kept.memory.strides.begin(),
                          .byte_offset = 0};
  held->managed.manager = held;
  held->managed.deleter = [](Managed* self) { delete static_cast<Held*>(self->manager); };
  return &held->managed;
}

template <class Managed>
std::shared_ptr<Managed> take_over(void* tensor) {
  if (tensor == nullptr) throw ValueError("from_dlpack: the tensor is null");
  return {static_cast<Managed*>(tensor), [](Managed* managed) {
            if (managed->deleter != nullptr) core::return_or_park(managed->deleter, managed);
          }};
}

DType dtype_in(const dlpack::Tensor& tensor) {
  if (const std::optional<DType> dtype = io::dtype_with(tensor.dtype, data_type)) return *dtype;
  throw BufferError(fmt::format("from_dlpack: the dtype of code {}, {} bits and {} lanes is not supported",
                                static_cast<int>(tensor.dtype.code), tensor.dtype.bits, tensor.dtype.lanes));
}

core::Layout layout_in(const dlpack::Tensor& tensor) {
  if (tensor.rank < 0 || tensor.rank > kMaxRank)
    throw BufferError(fmt::format("from_dlpack: {} axes are outside the limit of {}", tensor.rank, kMaxRank));
  if (tensor.rank > 0 && tensor.shape == nullptr) throw BufferError("from_dlpack: the tensor has no shape");
  const auto list = [&](const std::int64_t* values) { return Shape(values, values + tensor.rank); };
  return io::foreign_layout("from_dlpack", list(tensor.shape),
                            tensor.strides != nullptr ? std::optional(list(tensor.strides)) : std::nullopt);
}

Array receive(const dlpack::Tensor& tensor, bool read_only, std::shared_ptr<void> owner,
              std::optional<Device> device, std::optional<bool> copy) {
  const DType dtype = dtype_in(tensor);
  core::Layout layout = layout_in(tensor);
  const std::optional<Device> home = io::home_of(tensor.device);
  if (!home) {
    throw BufferError(
        fmt::format("from_dlpack: memory of the device type {} cannot be shared", tensor.device.type));
  }
  void* data = tensor.data != nullptr ? static_cast<std::byte*>(tensor.data) + tensor.byte_offset : nullptr;
  const auto share = [&](DType as) {
    return wrap(data, as, layout.shape, *home,
                {layout.strides, read_only, [owner]() mutable { owner.reset(); }});
  };
  if (io::is_aligned(data, dtype, *home)) return io::as_requested(share(dtype), device, copy);
  if (copy == false) {
    throw BufferError(
        fmt::format("from_dlpack: copy=False cannot be met, since the address {} is not aligned for {}", data,
                    to_string(dtype)));
  }
  const Shape shape = layout.shape;
  const auto size = static_cast<std::int64_t>(itemsize(dtype));
  for (std::int64_t& stride : layout.strides) stride *= size;
  layout.add_axis(size, 1);
  const std::vector<std::uint8_t> bytes = share(DType::UInt8).to_vector<std::uint8_t>();
  return asarray(std::as_bytes(std::span(bytes)), dtype, shape, device.value_or(*home));
}

}  // namespace

std::optional<Device> io::home_of(DLPackDevice device) {
  const std::optional<Accelerator> accelerator = backend::dlpack_accelerator(device.type);
  if (!accelerator) return std::nullopt;
  const bool on_host = backend::dlpack_type(*accelerator) == dlpack::kHost.type;
  return Device(fmt::format("{}:{}", to_string(*accelerator), on_host ? 0 : device.id));
}

Array io::as_requested(const Array& x, std::optional<Device> device, std::optional<bool> copy) {
  if (!device || *device == x.device()) return copy == true ? phalanx::copy(x) : x;
  if (copy == false) {
    throw BufferError(fmt::format("copy=False cannot be met, since the memory is on {}, and {} was asked for",
                                  to_string(x.device()), to_string(*device)));
  }
  return x.to_device(*device);
}

DLPackDevice dlpack_device(Device device) {
  return {backend::dlpack_type(device.accelerator()), device.ordinal()};
}

DLManagedTensorVersioned* to_dlpack(const Array& x, const DLPackRequest& request) {
  Offer offer = make_offer(x, request, true);
  const std::uint64_t flags =
      (offer.memory.read_only ? dlpack::kReadOnly : 0) | (offer.copied ? dlpack::kCopied : 0);
  auto* managed = hand_over<dlpack::Versioned>(std::move(offer));
  managed->major = dlpack::kMajor;
  managed->minor = dlpack::kMinor;
  managed->flags = flags;
  return reinterpret_cast<DLManagedTensorVersioned*>(managed);
}

DLManagedTensor* to_legacy_dlpack(const Array& x, const DLPackRequest& request) {
  return reinterpret_cast<DLManagedTensor*>(hand_over<dlpack::Legacy>(make_offer(x, request, false)));
}

Array from_dlpack(DLManagedTensorVersioned* tensor, std::optional<Device> device, std::optional<bool> copy) {
  const auto managed = take_over<dlpack::Versioned>(tensor);
  if (managed->major != dlpack::kMajor) {
    throw BufferError(fmt::format("from_dlpack: version {}.{} of DLPack is not supported, only {}.x",
                                  managed->major, managed->minor, dlpack::kMajor));
  }
  return receive(managed->tensor, (managed->flags & dlpack::kReadOnly) != 0, managed, device, copy);
}

Array from_dlpack(DLManagedTensor* tensor, std::optional<Device> device, std::optional<bool> copy) {
  const auto managed = take_over<dlpack::Legacy>(tensor);
  return receive(managed->tensor, false, managed, device, copy);
}

}  // namespace phalanx

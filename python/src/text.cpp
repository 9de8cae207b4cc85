#include "text.hpp"

namespace phalanx::python {
namespace {

std::string in_utf8(nb::handle text, const char* on_error) {
  const auto bytes = nb::cast<nb::bytes>(text.attr("encode")("utf-8", on_error));
  return {bytes.c_str(), bytes.size()};
}

}  // namespace

std::string printable(nb::handle value) { return in_utf8(nb::str(value), "backslashreplace"); }

std::string unchecked_text(nb::handle text) { return in_utf8(text, "surrogatepass"); }

std::string exception_text(nb::handle exception) {
  std::string type = printable(exception.type().attr("__name__"));
  try {
    const std::string text = printable(exception);
    return text.empty() ? type : type + ": " + text;
  } catch (const nb::python_error&) {
    return type;
  }
}

nb::str lossy_text(std::string_view text) {
  PyObject* result =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace");
  if (result == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(result);
}

nb::str fields_repr(nb::handle self) {
  nb::list fields;
  for (const nb::handle name : self.type().attr("__dict__")) {
    if (nb::str(name).c_str()[0] != '_') fields.append(nb::str("{}={}").format(name, self.attr(name)));
  }
  return nb::str("{}({})").format(self.type().attr("__name__"), nb::str(", ").attr("join")(fields));
}

}  // namespace phalanx::python

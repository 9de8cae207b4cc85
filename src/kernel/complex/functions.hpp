// The functions of complex numbers, with the branch cuts and special values of the Array API standard. Errors
// are small beside the size of the result, which a much smaller part of it need not be.
#pragma once

#include "kernel/complex/real.hpp"

namespace phalanx::kernel::complex {

Complex multiply(Complex a, Complex b);
Complex divide(Complex a, Complex b);
Complex sign(Complex z);
Complex sqrt(Complex z);

Complex exp(Complex z);
Complex expm1(Complex z);
Complex sinh(Complex z);
Complex cosh(Complex z);
Complex tanh(Complex z);

Complex log(Complex z);
Complex log1p(Complex z);
Complex pow(Complex base, Complex exponent);
Complex asin(Complex z);
Complex acos(Complex z);
Complex acosh(Complex z);
Complex atanh(Complex z);

}  // namespace phalanx::kernel::complex

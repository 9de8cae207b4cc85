// Compares our declaration of a vendor's struct with the vendor's own.
#pragma once

#include <cstddef>
#include <tuple>

#include <gtest/gtest.h>

/// The structs have one size, and the members one place and size.
#define SAME(ours, member, theirs, their_member)                                                       \
  EXPECT_EQ(std::tuple(sizeof(ours), offsetof(ours, member), sizeof(ours().member)),                   \
            std::tuple(sizeof(theirs), offsetof(theirs, their_member), sizeof(theirs().their_member))) \
      << #ours " " #member

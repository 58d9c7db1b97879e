// The communicator under test, and the checks on what it did.
#pragma once

#include <gtest/gtest.h>

#include "conf.hpp"

coll::Communicator& world();

// Neither check stops the test: a rank that left early would leave the others waiting.
void expect_same(const Bytes& ours, const Bytes& from_mpi);

// The last operation ran the algorithm that `variable` names, `passes` times.
void expect_ran(const char* variable, int passes = 1);

// Nonblocking messages on a private duplicate of MPI_COMM_WORLD. It needs MPI 3.
// `phalanx build-mpi` compiles it on the user's machine, so it keeps to C++11 and includes no other header of
// ours.
#include "../../src/dist/mpi/plugin.hpp"

#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX
#endif
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#endif
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

namespace {

constexpr int kTag = 0;

struct Purpose {
  std::uint64_t cookie;
  bool receives;
};

struct State {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Request opening = MPI_REQUEST_NULL;
  MPI_Errhandler programs_handler = MPI_ERRHANDLER_NULL;
  void (*finalizing)() = nullptr;

  std::vector<MPI_Request> requests;
  std::vector<Purpose> purposes;  ///< One for each request.
  std::vector<int> ended;
  std::vector<MPI_Status> statuses;
  std::vector<PhalanxMpiEvent> events;
};

// Never destroyed, since exit handlers use it.
State& state = *new State;

const char* library() {
  static std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text;
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  text[std::strcspn(text.data(), ",\n")] = '\0';
  return text.data();
}

const char* explain(int error) {
  static std::array<char, MPI_MAX_ERROR_STRING> text;
  int length = 0;
  return MPI_Error_string(error, text.data(), &length) == MPI_SUCCESS ? text.data() : "an unknown error";
}

int stage() {
  int initialized = 0;
  int finalized = 0;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  return finalized != 0 ? 2 : initialized != 0 ? 1 : 0;
}

int initialize() {
  int provided = 0;
  return MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
}

int finalize() { return MPI_Finalize(); }

void abort_job(int status) { MPI_Abort(MPI_COMM_WORLD, status); }

int on_finalize(MPI_Comm, int, void*, void*) {
  state.finalizing();
  return MPI_SUCCESS;
}

void restore_handler() {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, state.programs_handler);
  MPI_Errhandler_free(&state.programs_handler);
}

int open_world(void (*finalizing)(), int* rank, int* size) {
  // MPI_Finalize starts by deleting the attributes of MPI_COMM_SELF.
  state.finalizing = finalizing;
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);

  MPI_Comm_rank(MPI_COMM_WORLD, rank);
  MPI_Comm_size(MPI_COMM_WORLD, size);
  MPI_Comm_get_errhandler(MPI_COMM_WORLD, &state.programs_handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  const int error = MPI_Comm_idup(MPI_COMM_WORLD, &state.comm, &state.opening);
  if (error != MPI_SUCCESS) restore_handler();
  return error;
}

int test_open(int* is_open) {
  const int error = MPI_Test(&state.opening, is_open, MPI_STATUS_IGNORE);
  if (error != MPI_SUCCESS || *is_open != 0) restore_handler();
  if (error != MPI_SUCCESS || *is_open == 0) return error;
  return MPI_Comm_set_errhandler(state.comm, MPI_ERRORS_RETURN);
}

void close_world() {
  for (std::size_t i = 0; i < state.requests.size(); ++i) {
    if (state.purposes[i].receives) MPI_Cancel(&state.requests[i]);
    MPI_Request_free(&state.requests[i]);
  }
  state.requests.clear();
  state.purposes.clear();
}

int keep(int error, MPI_Request request, Purpose purpose) {
  if (error != MPI_SUCCESS) return error;
  state.requests.push_back(request);
  state.purposes.push_back(purpose);
  return MPI_SUCCESS;
}

int start_send(int peer, const void* data, int bytes, std::uint64_t cookie) {
  MPI_Request request = MPI_REQUEST_NULL;
  const int error = MPI_Isend(data, bytes, MPI_BYTE, peer, kTag, state.comm, &request);
  return keep(error, request, {cookie, false});
}

int start_receive(int peer, void* data, int bytes, std::uint64_t cookie) {
  MPI_Request request = MPI_REQUEST_NULL;
  const int error = MPI_Irecv(data, bytes, MPI_BYTE, peer, kTag, state.comm, &request);
  return keep(error, request, {cookie, true});
}

int poll_requests(const PhalanxMpiEvent** events, int* count) {
  *count = 0;
  if (state.requests.empty()) return MPI_SUCCESS;
  state.ended.resize(state.requests.size());
  state.statuses.resize(state.requests.size());
  int ended = 0;
  const int error = MPI_Testsome(static_cast<int>(state.requests.size()), state.requests.data(), &ended,
                                 state.ended.data(), state.statuses.data());
  if (error != MPI_SUCCESS && ended <= 0) return error;

  state.events.clear();
  for (int i = 0; i < ended; ++i) {
    const Purpose& purpose = state.purposes[state.ended[i]];
    int bytes = 0;
    if (error != MPI_SUCCESS && state.statuses[i].MPI_ERROR != MPI_SUCCESS) {
      bytes = -1;
    } else if (purpose.receives) {
      MPI_Get_count(&state.statuses[i], MPI_BYTE, &bytes);
    }
    state.events.push_back({purpose.cookie, bytes});
  }
  std::sort(state.ended.begin(), state.ended.begin() + ended);
  for (int i = ended - 1; i >= 0; --i) {
    const int index = state.ended[i];
    // Open MPI does not free a request that has failed.
    if (state.requests[index] != MPI_REQUEST_NULL) MPI_Request_free(&state.requests[index]);
    state.requests[index] = state.requests.back();
    state.purposes[index] = state.purposes.back();
    state.requests.pop_back();
    state.purposes.pop_back();
  }
  *events = state.events.data();
  *count = ended;
  return MPI_SUCCESS;
}

}  // namespace

const PhalanxMpiPlugin* phalanx_mpi_plugin_1() {
  static const PhalanxMpiPlugin plugin = {library,     explain,    stage,         initialize,
                                          finalize,    abort_job,  open_world,    test_open,
                                          close_world, start_send, start_receive, poll_requests};
  return &plugin;
}

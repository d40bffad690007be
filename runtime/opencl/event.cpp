#include "runtime/opencl/event.h"

#include "runtime/opencl/queue.h"

#include <algorithm>

using namespace parapet;

cl_int _cl_event::status() const {
  if (!queue) return userStatus;
  switch (command->state()) {
  // A command goes to the device as it is enqueued.
  case driver::Command::State::Queued: return CL_SUBMITTED;
  case driver::Command::State::Running: return CL_RUNNING;
  case driver::Command::State::Complete: return CL_COMPLETE;
  case driver::Command::State::Failed: break;
  }
  return opencl::failureCode(*context);
}

namespace parapet::opencl {
namespace {

cl_event createUserEvent(cl_context context) {
  return Event::create(Context::share(context), nullptr, CL_COMMAND_USER, driver::makeUserEvent());
}

void setUserEventStatus(cl_event handle, cl_int status) {
  const auto event = Event::share(handle);
  require(!event->queue, CL_INVALID_EVENT);
  require(status <= CL_COMPLETE, CL_INVALID_VALUE);
  require(event->userStatus == CL_SUBMITTED, CL_INVALID_OPERATION);

  event->userStatus = status;
  driver::endUserEvent(event->command, status != CL_COMPLETE);
  hastenCallbacks(*event->context);
}

void waitForEvents(cl_uint count, const cl_event *handles) {
  require(count != 0 && handles, CL_INVALID_VALUE);

  const auto context = Event::from(*handles).context;
  const std::vector<driver::Event> commands = commandsOf(*context, {handles, count}, CL_INVALID_EVENT);

  for (const driver::Event &command : commands) context->wait(command);
  require(std::ranges::none_of(commands, &driver::Command::failed),
          CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

void setEventCallback(cl_event handle, cl_int status, void (*callback)(cl_event, cl_int, void *),
                      void *userData) {
  const auto event = Event::share(handle);
  require(callback && status >= CL_COMPLETE && status <= CL_SUBMITTED, CL_INVALID_VALUE);

  // Statuses count down to CL_COMPLETE, and errors lie below it.
  const cl_int now = event->status();
  if (now <= status) {
    notify(callback, handle, now < 0 ? now : status, userData);
    return;
  }

  // The driver tells only of a command's end, which is also past its start.
  ++event->context->awaitedCallbacks;
  driver::whenEnded(event->command, [=] {
    const driver::Lock lock;
    --event->context->awaitedCallbacks;
    notify(callback, handle, event->command->failed() ? event->status() : status, userData);
  });
}

Info getEventInfo(cl_event handle, cl_event_info name) {
  const auto event = Event::share(handle);
  switch (name) {
  case CL_EVENT_COMMAND_QUEUE: return event->queue.get();
  case CL_EVENT_CONTEXT: return event->context.get();
  case CL_EVENT_COMMAND_TYPE: return event->type;
  case CL_EVENT_REFERENCE_COUNT: return event->references();
  case CL_EVENT_COMMAND_EXECUTION_STATUS: driver::poll(event->command); return event->status();
  default: throw Error{CL_INVALID_VALUE};
  }
}

Info getEventProfilingInfo(cl_event handle, cl_profiling_info name) {
  const Event &event = Event::from(handle);
  require(event.queue && (event.queue->properties & CL_QUEUE_PROFILING_ENABLE) &&
              event.status() == CL_COMPLETE,
          CL_PROFILING_INFO_NOT_AVAILABLE);

  switch (name) {
  case CL_PROFILING_COMMAND_QUEUED:
  case CL_PROFILING_COMMAND_SUBMIT: return driver::nanoseconds(event.command->queuedAt);
  case CL_PROFILING_COMMAND_START: return driver::nanoseconds(event.command->startedAt);
  case CL_PROFILING_COMMAND_END: return driver::nanoseconds(event.command->endedAt);
  default: throw Error{CL_INVALID_VALUE};
  }
}

} // namespace

cl_int failureCode(const Context &context) {
  return context.faulted() ? CL_OUT_OF_RESOURCES : CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
}

std::vector<driver::Event> commandsOf(const Context &context, std::span<const cl_event> events,
                                      cl_int invalid) {
  std::vector<driver::Event> commands;
  for (cl_event handle : events) {
    const Event &event = Event::from(handle, invalid);
    require(event.context.get() == &context, CL_INVALID_CONTEXT);
    commands.push_back(event.command);
  }
  return commands;
}

void addEventEntries(cl_icd_dispatch &table) {
  table.clCreateUserEvent = entry<createUserEvent>;
  table.clSetUserEventStatus = entry<setUserEventStatus>;
  table.clWaitForEvents = entry<waitForEvents>;
  table.clSetEventCallback = entry<setEventCallback>;
  table.clGetEventInfo = entry<getEventInfo>;
  table.clGetEventProfilingInfo = entry<getEventProfilingInfo>;
  table.clRetainEvent = entry<Event::retain>;
  table.clReleaseEvent = entry<Event::release>;
}

} // namespace parapet::opencl

// JavaScript's thread as React Native runs it: one task at a time, each followed by its microtasks.

#pragma once

#include <ReactCommon/CallInvoker.h>
#include <jsi/jsi.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <ctime>
#include <deque>
#include <map>
#include <mutex>
#include <stdexcept>
#include <utility>

namespace jsi = facebook::jsi;

// In milliseconds. A task is what keeps an app from drawing or taking a touch.
struct TaskTimes {
  double longestCpu = 0, longestWall = 0, totalCpu = 0;
};

class EventLoop : public facebook::react::CallInvoker {
  using Task = facebook::react::CallFunc;

 public:
  // The only method that other threads may call.
  void invokeAsync(Task &&task) noexcept override {
    std::lock_guard lock(mutex);
    tasks.push_back(std::move(task));
    arrived.notify_one();
  }

  void invokeSync(Task &&) override { throw std::logic_error("Kith must not wait for JavaScript's thread"); }

  int setTimer(double delay, Task task) {
    timers.emplace(++lastTimer, Timer{now(CLOCK_MONOTONIC) + delay, std::move(task)});
    return lastTimer;
  }

  void clearTimer(int id) { timers.erase(id); }

  TaskTimes takeTimes() { return std::exchange(times, {}); }

  [[noreturn]] void run(jsi::Runtime &runtime) {
    for (;;) {
      Task task = next();
      double cpu = now(CLOCK_THREAD_CPUTIME_ID), wall = now(CLOCK_MONOTONIC);
      task(runtime);
      runtime.drainMicrotasks();
      cpu = now(CLOCK_THREAD_CPUTIME_ID) - cpu;
      wall = now(CLOCK_MONOTONIC) - wall;
      times = {std::max(times.longestCpu, cpu), std::max(times.longestWall, wall), times.totalCpu + cpu};
    }
  }

 private:
  struct Timer {
    double due;
    Task task;
  };

  static double now(clockid_t clock) {
    timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
  }

  Task next() {
    std::unique_lock lock(mutex);
    for (;;) {
      auto first = std::ranges::min_element(timers, {}, [](const auto &entry) { return entry.second.due; });
      double wait = first == timers.end() ? 60'000 : first->second.due - now(CLOCK_MONOTONIC);
      if (wait <= 0) return std::move(timers.extract(first).mapped().task);
      if (!tasks.empty()) {
        Task task = std::move(tasks.front());
        tasks.pop_front();
        return task;
      }
      arrived.wait_for(lock, std::chrono::duration<double, std::milli>(wait));
    }
  }

  std::mutex mutex;
  std::condition_variable arrived;
  std::deque<Task> tasks;
  std::map<int, Timer> timers;
  int lastTimer = 0;
  TaskTimes times;
};

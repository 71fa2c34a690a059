// host BUNDLE: runs a bundle on the Hermes that React Native ships, with Kith's turbo module.
//
// The bundle gets timers, and a global `host` through which it trades lines with the parent process, which holds the
// sockets. The host ends when its input does.

#include <hermes/hermes.h>
#include <jsi/instrumentation.h>
#include <malloc.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "event_loop.h"
#include "react-native-kith.h"

namespace {

using Arguments = const jsi::Value *;

template <typename Body>
void define(jsi::Runtime &runtime, const jsi::Object &owner, const char *name, size_t arity, Body body) {
  auto call = [=](jsi::Runtime &runtime, const jsi::Value &, Arguments arguments, size_t count) -> jsi::Value {
    if (count < arity) throw jsi::JSError(runtime, std::string(name) + " needs more arguments");
    return body(arguments);
  };
  auto id = jsi::PropNameID::forAscii(runtime, name);
  owner.setProperty(runtime, id, jsi::Function::createFromHostFunction(runtime, id, arity, call));
}

void defineGlobals(jsi::Runtime &runtime, const std::shared_ptr<EventLoop> &loop) {
  define(runtime, runtime.global(), "setTimeout", 2, [&](Arguments arguments) {
    auto callback = std::make_shared<jsi::Function>(arguments[0].asObject(runtime).asFunction(runtime));
    return loop->setTimer(arguments[1].asNumber(), [callback](jsi::Runtime &runtime) { callback->call(runtime); });
  });
  define(runtime, runtime.global(), "clearTimeout", 1, [&](Arguments arguments) {
    if (arguments[0].isNumber()) loop->clearTimer(static_cast<int>(arguments[0].asNumber()));
    return jsi::Value();
  });

  jsi::Object host(runtime);
  define(runtime, host, "installRustCrate", 0,
         [&](Arguments) { return kith::installRustCrate(runtime, loop) != 0; });
  define(runtime, host, "writeLine", 1, [&](Arguments arguments) {
    std::puts(arguments[0].asString(runtime).utf8(runtime).c_str());
    return std::fflush(stdout) == 0;
  });
  define(runtime, host, "takeTaskTimes", 0, [&](Arguments) {
    auto times = loop->takeTimes();
    return jsi::Array::createWithElements(runtime, times.longestCpu, times.longestWall, times.totalCpu);
  });
  define(runtime, host, "heldBytes", 0, [&](Arguments) {
    runtime.instrumentation().collectGarbage("measuring");
    auto script = runtime.instrumentation().getHeapInfo(false).at("hermes_allocatedBytes");
    auto native = mallinfo2();
    return jsi::Array::createWithElements(runtime, double(script), double(native.uordblks + native.hblkhd));
  });
  runtime.global().setProperty(runtime, "host", host);
}

void forwardInput(EventLoop &loop) {
  char *buffer = nullptr;
  size_t capacity = 0;
  for (ssize_t length; (length = getline(&buffer, &capacity, stdin)) > 0;) {
    loop.invokeAsync([line = std::string(buffer, length - 1)](jsi::Runtime &runtime) {
      auto host = runtime.global().getPropertyAsObject(runtime, "host");
      host.getPropertyAsFunction(runtime, "onLine").call(runtime, jsi::String::createFromUtf8(runtime, line));
    });
  }
  std::_Exit(0);
}

// C++ streams would need more of Android's libc than bionic.c provides.
std::string readFile(const char *path) {
  FILE *file = std::fopen(path, "rb");
  if (!file) throw std::runtime_error(std::string("cannot open ") + path);
  std::string content;
  char chunk[4096];
  while (size_t length = std::fread(chunk, 1, sizeof chunk, file)) content.append(chunk, length);
  std::fclose(file);
  return content;
}

}  // namespace

int main(int count, char **arguments) {
  // Android's Intl is written in Java.
  auto config = ::hermes::vm::RuntimeConfig::Builder().withIntl(false).withMicrotaskQueue(true).build();
  auto runtime = facebook::hermes::makeHermesRuntime(config);
  auto loop = std::make_shared<EventLoop>();
  try {
    if (count != 2) throw std::runtime_error("usage: host BUNDLE");
    defineGlobals(*runtime, loop);
    runtime->evaluateJavaScript(std::make_shared<jsi::StringBuffer>(readFile(arguments[1])), arguments[1]);
    std::thread(forwardInput, std::ref(*loop)).detach();
    loop->run(*runtime);
  } catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    std::_Exit(1);
  }
}

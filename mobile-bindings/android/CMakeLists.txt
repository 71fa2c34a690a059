cmake_minimum_required(VERSION 3.22)
project(Kith CXX)

set(CORE "${CMAKE_CURRENT_SOURCE_DIR}/libs/${ANDROID_ABI}/libkith_mobile.a")
if(NOT EXISTS "${CORE}")
  message(FATAL_ERROR "@kith/react-native was packed without ${ANDROID_ABI}. "
    "Build that library, or leave it out of reactNativeArchitectures.")
endif()

find_package(ReactAndroid REQUIRED CONFIG)
find_package(fbjni REQUIRED CONFIG)

add_library(react-native-kith SHARED cpp-adapter.cpp ../cpp/react-native-kith.cpp ../cpp/generated/kith_mobile.cpp)
target_include_directories(react-native-kith PRIVATE ../cpp ../cpp/generated ../cpp/runtime)
target_compile_features(react-native-kith PRIVATE cxx_std_20)
target_compile_options(react-native-kith PRIVATE -fexceptions -frtti)
target_link_libraries(react-native-kith PRIVATE "${CORE}" ReactAndroid::jsi ReactAndroid::reactnative fbjni::fbjni log)
# Android 15 has 16 KiB pages. Hiding Rust's symbols lets the linker drop what is unused.
target_link_options(react-native-kith PRIVATE
  -Wl,-z,max-page-size=16384 -Wl,--exclude-libs,libkith_mobile.a -Wl,--gc-sections)

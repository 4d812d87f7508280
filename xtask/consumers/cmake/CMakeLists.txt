# A user's project, which `cargo xtask install-check` builds against an installed prefix.
cmake_minimum_required(VERSION 3.16)
project(consumer C)
find_package(ptxmath 0.1 REQUIRED)

add_executable(with_shared main.c)
target_link_libraries(with_shared PRIVATE ptxmath::ptxmath)
add_executable(with_static main.c)
target_link_libraries(with_static PRIVATE ptxmath::static)

enable_testing()
add_test(NAME with_shared COMMAND with_shared)
add_test(NAME with_static COMMAND with_static)

-- SPDX-License-Identifier: GPL-2.0
-- Root traces and side traces, with and without room on the stack, and with calls out of them.
local ffi = require "ffi"
ffi.cdef "double cbrt(double);"

local function branches(count)
	local sum = 0
	for i = 1, count do sum = sum + (i % 3 == 0 and i or -i) end
	return sum
end

local function calls_c(count)
	local sum = 0
	for i = 1, count do sum = sum + ffi.C.cbrt(i) end
	return sum
end

local function allocates(count)
	local kept = {}
	for i = 1, count do kept[i % 100 + 1] = { i, tostring(i) } end
end

print("ready")
io.stdout:flush()
while true do
	branches(1e5)
	calls_c(1e4)
	allocates(2e3)
end

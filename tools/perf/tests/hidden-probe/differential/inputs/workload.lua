-- SPDX-License-Identifier: GPL-2.0
-- Calls most of Lua's compiler and standard library a few times.
local function fibonacci(n) return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2) end
local numbers = {}
for i = 1, 40 do numbers[#numbers + 1] = (i * 7919) % 101 end
table.sort(numbers, function(a, b) return a > b end)
table.insert(numbers, 2, table.remove(numbers))
print(fibonacci(9), table.concat(table.move(numbers, 1, 3, 2), ","), table.unpack(table.pack(1, 2)))

local text = ("The (quick) brown fox %d %5.2f %q %s %x %a %q"):format(1, 2.5, "a\n", {}, 255, 1.5, 0.1)
for word in text:gmatch("%a+") do io.write(word:upper():lower():reverse():rep(2, "-"), word:byte()) end
print(text:gsub("(%w)(%w*)", "%2%1"), text:find("%b()"), text:match("%f[%w]([b-f].-)()%s"))
print(text:gsub(".", {a = "b"}), text:find("fox", 1, true), text:sub(2, -2):len(), ("aa"):find("(a)%1"))
print(string.unpack("<i4zd", string.pack("<i4zd", 7, "s", 1.5)), string.packsize("i8"), string.char(65))
print("10" + 1, "3" * "4", "8" - 1, "8" / 2, "8" % 3, "2" ^ 2, -"2", "7" // 2, "a" < "b", "a" <= "b")
print(utf8.char(228, 8364), utf8.len("\u{e4}\x41\065"), utf8.codepoint("a"), utf8.offset("abc", 2))
for _, code in utf8.codes("a\u{20ac}") do print(code, code << 2, code >> 1, code & 3, code | 4, ~code) end
for name, operation in pairs(math) do
  if type(operation) == "function" then print(name, pcall(operation, 3, 2)) end
end
print(1 < 1.5, 2.5 <= #numbers, #numbers < 2.5, #numbers % 2.5, #numbers // 3, tonumber("z", 36), [[long]])

local metatable = {__index = function(_, key) return key end, __newindex = rawset, __len = rawlen,
  __call = function(_, ...) return select("#", ...) end, __close = function() end, __gc = type,
  __concat = rawequal, __add = rawequal, __eq = rawequal, __lt = rawequal, __le = rawequal}
do
  local object <close> = setmetatable({}, metatable)
  local limit <const> = 3
  object.field = object.missing
  print(object(1, 2), #object, object .. "x", object + 1, 1 + object, object < object, object <= limit)
  print(getmetatable(object), rawget(object, 1), next(object), object == setmetatable({}, metatable))
end

local thread = coroutine.create(function(...)
  print(pcall(function() coroutine.yield(coroutine.isyieldable()) error({}) end))
  coroutine.yield(coroutine.running())
end)
print(coroutine.resume(thread, 1), coroutine.resume(thread), coroutine.status(thread))
print(coroutine.close(thread), coroutine.wrap(function() coroutine.yield(1) end)())
for _, source in ipairs {"return 1 +", "goto a", "x = }", "local t; t.x = 1", "return {} < 1", "f()",
    "return {} .. 1", "return 1 // 0", "return 1.5 | 1", "for i = 1, {} do end", "return {} + 1",
    "string.rep()", "break", "x = '\\q'", "for i = 1, 2 do", "require 'absent'", "assert(false)"} do
  local chunk, message = load(source)
  print(message or select(2, xpcall(chunk, debug.traceback)))
end
local count = 0
while true do
  repeat count = count + 1 until count % 3 == 0 or not count
  if count > 8 then break elseif count == 3 then goto continue else count = count + 1 end
  ::continue::
end
function metatable.__index_of(key) return ({1, 2, [key] = 3, type(key)})[key] end
print(load(string.dump(metatable.__index_of), "dumped", "b")(1), load(string.dump(fibonacci, true)))
debug.sethook(function() end, "crl", 5)
print(debug.getinfo(1, "SlnutfL"), debug.getlocal(1, 1), debug.getupvalue(fibonacci, 1), debug.gethook())
debug.sethook()
print(debug.upvalueid(fibonacci, 1), debug.getregistry(), debug.getmetatable(""), warn("@off"))

local file = assert(io.open("lua-output", "w+"))
file:setvbuf("full")
file:write("12 0x1p4\nline\nrest", 3):flush()
print(file:seek("set"), file:read("n", "n", "l", 2, "a"))
print(io.type(file), tostring(file), file:close())
for line in io.lines("lua-output") do print(line) end
print(os.remove("lua-output"), os.time {year = 2000, month = 1, day = 1}, os.date("!*t", 0), os.date("%Y"))
print(os.clock(), os.getenv("ABSENT"), os.difftime(2, 1), os.setlocale(), loadfile("absent"))
for _, mode in ipairs {"generational", "incremental"} do
  collectgarbage(mode)
  local weak_tables = {setmetatable({}, {__mode = "k"}), setmetatable({}, {__mode = "v"})}
  for i = 1, 200 do weak_tables[i % 2 + 1][{}] = {tostring(i)} end
  collectgarbage("step")
  collectgarbage()
end

#include "runtime/softvn/routines.h"

#include <cctype>
#include <cstring>
#include <cwchar>
#include <cwctype>
#include <dlfcn.h>
#include <langinfo.h>

namespace parapet::runtime {

using sim::cpu::RoutineStep;

char *restOfTokens = nullptr;

/// A call's arguments, and the steps that its routine can take. Counts are in characters, narrow or wide.
class TimedCallees::Call {
public:
  Call(sim::cpu::Cpu &cpu, const abi::TraceCall &call) : cpu_(cpu), call_(call) {}

  uint64_t number(unsigned index) const { return call_.arguments[index]; }
  template <class Char> const Char *text(unsigned index) const {
    return reinterpret_cast<const Char *>(number(index));
  }

  template <class Char> void scan(const Char *start, uint64_t count, const Char *beside = nullptr) const {
    step(RoutineStep::Scan, start, beside, count);
  }
  template <class Char> void fill(const Char *start, uint64_t count) const {
    step<Char>(RoutineStep::Fill, start, nullptr, count);
  }
  template <class Char> void copy(const Char *to, const Char *from, uint64_t count) const {
    step(RoutineStep::Copy, to, from, count);
  }

private:
  template <class Char>
  void step(RoutineStep::Kind kind, const Char *first, const Char *second, uint64_t count) const {
    cpu_.runRoutine(
        {kind, reinterpret_cast<uint64_t>(first), reinterpret_cast<uint64_t>(second), count * sizeof(Char)});
  }

  sim::cpu::Cpu &cpu_;
  const abi::TraceCall &call_;
};

namespace {

using Call = TimedCallees::Call;

constexpr uint64_t unlimited = ~uint64_t{0};

/// How many characters are looked at, the one at which the search stops included.
template <class Stops> uint64_t examined(uint64_t most, Stops stops) {
  for (uint64_t index = 0; index < most; ++index)
    if (stops(index)) return index + 1;
  return most;
}

template <class Char> uint64_t sizeOfString(const Char *text, uint64_t most = unlimited) {
  return examined(most, [&](uint64_t index) { return text[index] == 0; });
}

/// Whether a routine has a limit, as strncmp does, in the argument after its strings.
enum Limit : uint8_t { Unlimited, Limited };

template <Limit Has> uint64_t limitIn(const Call &call, unsigned index) {
  return Has == Limited ? call.number(index) : unlimited;
}

template <class Char> void copyMemory(const Call &call) {
  call.copy(call.text<Char>(0), call.text<Char>(1), call.number(2));
}

void copyFromFirst(const Call &call) { call.copy(call.text<char>(1), call.text<char>(0), call.number(2)); }

void changeInPlace(const Call &call) { call.copy(call.text<char>(0), call.text<char>(0), call.number(1)); }

/// The count is signed, and an odd byte is left alone.
void copyPairs(const Call &call) {
  const auto count = int64_t(call.number(2));
  if (count > 0) call.copy(call.text<char>(1), call.text<char>(0), count - count % 2);
}

void copyUpToByte(const Call &call) {
  const char *from = call.text<char>(1);
  call.copy(call.text<char>(0), from,
            examined(call.number(3), [&](uint64_t index) { return from[index] == char(call.number(2)); }));
}

template <class Char, unsigned CountAt> void fillMemory(const Call &call) {
  call.fill(call.text<Char>(0), call.number(CountAt));
}

template <class Char> void compareMemory(const Call &call) {
  const Char *left = call.text<Char>(0);
  const Char *right = call.text<Char>(1);
  call.scan(left, examined(call.number(2), [&](uint64_t index) { return left[index] != right[index]; }),
            right);
}

template <class Char, Limit Has> void findInMemory(const Call &call) {
  const Char *start = call.text<Char>(0);
  call.scan(start, examined(limitIn<Has>(call, 2),
                            [&](uint64_t index) { return start[index] == Char(call.number(1)); }));
}

void findLastInMemory(const Call &call) {
  const char *end = call.text<char>(0) + call.number(2);
  const uint64_t count =
      examined(call.number(2), [&](uint64_t index) { return *(end - 1 - index) == char(call.number(1)); });
  call.scan(end - count, count);
}

void findBytes(const Call &call) {
  const char *start = call.text<char>(0);
  const char *wanted = call.text<char>(2);
  const auto *found = static_cast<const char *>(memmem(start, call.number(1), wanted, call.number(3)));
  call.scan(wanted, call.number(3));
  call.scan(start, found ? found - start + call.number(3) : call.number(1));
}

template <class Char, Limit Has> void scanString(const Call &call) {
  call.scan(call.text<Char>(0), sizeOfString(call.text<Char>(0), limitIn<Has>(call, 1)));
}

template <class Char> void findInString(const Call &call) {
  const Char *start = call.text<Char>(0);
  call.scan(start, examined(unlimited, [&](uint64_t index) {
              return start[index] == 0 || start[index] == Char(call.number(1));
            }));
}

template <class Char, Limit Has> void compareStrings(const Call &call) {
  const Char *left = call.text<Char>(0);
  const Char *right = call.text<Char>(1);
  const auto stops = [&](uint64_t index) { return left[index] == 0 || left[index] != right[index]; };
  call.scan(left, examined(limitIn<Has>(call, 2), stops), right);
}

/// Whether a routine takes the thread's locale, or is given one as its last argument.
enum Locale : uint8_t { OwnLocale, GivenLocale };

/// Null for the thread's.
template <Locale Takes> locale_t localeIn(const Call &call, unsigned index) {
  return Takes == GivenLocale ? reinterpret_cast<locale_t>(call.number(index)) : nullptr;
}

int lowerCase(char letter, locale_t locale) {
  const auto code = static_cast<unsigned char>(letter);
  return locale ? tolower_l(code, locale) : std::tolower(code);
}

wint_t lowerCase(wchar_t letter, locale_t locale) {
  return locale ? towlower_l(letter, locale) : std::towlower(letter);
}

/// In a locale without rules of collation, such as "C", glibc compares and copies. Rules take far more work.
template <Locale Takes, unsigned LocaleAt = 0> bool collatesPlainly(const Call &call) {
  const locale_t locale = localeIn<Takes>(call, LocaleAt);
  const char *rules = locale ? nl_langinfo_l(_NL_COLLATE_NRULES, locale) : nl_langinfo(_NL_COLLATE_NRULES);
  return uint32_t(reinterpret_cast<uintptr_t>(rules)) == 0; // This item is a 32-bit count, and no string.
}

template <class Char, Limit Has, Locale Takes> void compareIgnoringCase(const Call &call) {
  const Char *left = call.text<Char>(0);
  const Char *right = call.text<Char>(1);
  const locale_t locale = localeIn<Takes>(call, Has == Limited ? 3 : 2);
  const auto stops = [&](uint64_t index) {
    return left[index] == 0 || lowerCase(left[index], locale) != lowerCase(right[index], locale);
  };
  call.scan(left, examined(limitIn<Has>(call, 2), stops), right);
}

/// With a limit, the rest of the destination is zeroed.
template <class Char, Limit Has> void copyString(const Call &call) {
  const uint64_t count = sizeOfString(call.text<Char>(1), limitIn<Has>(call, 2));
  call.copy(call.text<Char>(0), call.text<Char>(1), count);
  if (Has == Limited) call.fill(call.text<Char>(0) + count, call.number(2) - count);
}

template <class Char, Limit Has> void appendString(const Call &call) {
  const Char *to = call.text<Char>(0);
  const Char *from = call.text<Char>(1);
  const uint64_t present = sizeOfString(to);
  call.scan(to, present);

  call.copy(to + present - 1, from, sizeOfString(from, limitIn<Has>(call, 2)));
}

/// Measures the whole source, and copies as much as there is room for.
template <class Char> void copyWhatFits(const Call &call, const Char *to, uint64_t room) {
  const Char *from = call.text<Char>(1);
  const uint64_t size = sizeOfString(from);
  call.scan(from, size);
  call.copy(to, from, std::min(size, room));
}

template <class Char> void copyTruncating(const Call &call) {
  copyWhatFits(call, call.text<Char>(0), call.number(2));
}

template <class Char> void appendTruncating(const Call &call) {
  const Char *to = call.text<Char>(0);
  const uint64_t present = sizeOfString(to, call.number(2));
  call.scan(to, present);

  const uint64_t length = present != 0 && to[present - 1] == 0 ? present - 1 : present;
  copyWhatFits(call, to + length, call.number(2) - length);
}

const char *find(const char *text, const char *wanted) { return std::strstr(text, wanted); }
const wchar_t *findWide(const wchar_t *text, const wchar_t *wanted) { return std::wcsstr(text, wanted); }
const char *findIgnoringCase(const char *text, const char *wanted) { return strcasestr(text, wanted); }

template <class Char, auto Find> void findString(const Call &call) {
  const Char *start = call.text<Char>(0);
  const Char *wanted = call.text<Char>(1);
  const Char *found = Find(start, wanted);
  const uint64_t wantedSize = sizeOfString(wanted);

  call.scan(wanted, wantedSize);
  call.scan(start, found ? found - start + wantedSize - 1 : sizeOfString(start));
}

template <class Char, auto Span> void spanString(const Call &call) {
  const Char *start = call.text<Char>(0);
  const Char *set = call.text<Char>(1);
  call.scan(set, sizeOfString(set));
  call.scan(start, Span(start, set) + 1);
}

/// Passes `skipped` delimiters and the token after them, and overwrites the delimiter that ends the token.
template <class Char, auto SpanWithout> void cutToken(const Call &call, const Char *start, uint64_t skipped) {
  const Char *delimiters = call.text<Char>(1);
  const uint64_t end = skipped + SpanWithout(start + skipped, delimiters);

  call.scan(delimiters, sizeOfString(delimiters));
  call.scan(start, end + 1);
  if (start[end] != 0) call.fill(start + end, 1);
}

/// Reads and writes the caller's variable that holds the rest of a string. Returns what that holds before the call.
template <class Char> const Char *advanceRest(const Call &call, unsigned index) {
  const auto *rest = call.text<const Char *>(index);
  call.copy(rest, rest, 1);
  return *rest;
}

void separateField(const Call &call) {
  if (const char *start = advanceRest<char>(call, 0)) cutToken<char, std::strcspn>(call, start, 0);
}

template <class Char, auto Span, auto SpanWithout> void takeTokenFrom(const Call &call, const Char *rest) {
  const Char *start = call.text<Char>(0) ? call.text<Char>(0) : rest;
  if (start) cutToken<Char, SpanWithout>(call, start, Span(start, call.text<Char>(1)));
}

template <class Char, auto Span, auto SpanWithout> void takeToken(const Call &call) {
  takeTokenFrom<Char, Span, SpanWithout>(call, advanceRest<Char>(call, 2));
}

void takeTokenFromHiddenRest(const Call &call) {
  takeTokenFrom<char, std::strspn, std::strcspn>(call, restOfTokens);
}

/// To take a lock or to release it is an atomic update of its first word.
void updateLock(const Call &call) { call.copy(call.text<int>(0), call.text<int>(0), 1); }

struct Family {
  TimedCallees::Routine routine;
  std::array<const char *, 6> names;
  TimedCallees::Condition condition = nullptr;
};

// The forms that end in _chk are those of _FORTIFY_SOURCE, which have one more argument.
constexpr Family families[] = {
    {copyMemory<char>, {"memcpy", "memmove", "mempcpy", "__memcpy_chk", "__memmove_chk", "__mempcpy_chk"}},
    {copyMemory<wchar_t>,
     {"wmemcpy", "wmemmove", "wmempcpy", "__wmemcpy_chk", "__wmemmove_chk", "__wmempcpy_chk"}},
    {copyFromFirst, {"bcopy"}},
    {copyPairs, {"swab"}},
    {changeInPlace, {"memfrob"}},
    {copyUpToByte, {"memccpy"}},
    {fillMemory<char, 2>, {"memset", "memset_explicit", "__memset_chk", "__memset_explicit_chk"}},
    {fillMemory<wchar_t, 2>, {"wmemset", "__wmemset_chk"}},
    {fillMemory<char, 1>, {"bzero", "explicit_bzero", "__explicit_bzero_chk"}},
    {compareMemory<char>, {"memcmp", "bcmp", "__memcmpeq"}},
    {compareMemory<wchar_t>, {"wmemcmp"}},
    {findInMemory<char, Limited>, {"memchr"}},
    {findInMemory<wchar_t, Limited>, {"wmemchr"}},
    {findInMemory<char, Unlimited>, {"rawmemchr"}},
    {findLastInMemory, {"memrchr"}},
    {findBytes, {"memmem"}},
    {scanString<char, Unlimited>, {"strlen", "strrchr", "rindex", "strdup", "basename"}},
    {scanString<char, Limited>, {"strnlen", "strndup"}},
    {scanString<wchar_t, Unlimited>, {"wcslen", "wcsrchr", "wcsdup"}},
    {scanString<wchar_t, Limited>, {"wcsnlen"}},
    {findInString<char>, {"strchr", "strchrnul", "index"}},
    {findInString<wchar_t>, {"wcschr", "wcschrnul"}},
    {compareStrings<char, Unlimited>, {"strcmp", "strverscmp"}},
    {compareStrings<char, Limited>, {"strncmp"}},
    {compareStrings<wchar_t, Unlimited>, {"wcscmp"}},
    {compareStrings<wchar_t, Limited>, {"wcsncmp"}},
    {compareIgnoringCase<char, Unlimited, OwnLocale>, {"strcasecmp"}},
    {compareIgnoringCase<char, Unlimited, GivenLocale>, {"strcasecmp_l"}},
    {compareIgnoringCase<char, Limited, OwnLocale>, {"strncasecmp"}},
    {compareIgnoringCase<char, Limited, GivenLocale>, {"strncasecmp_l"}},
    {compareIgnoringCase<wchar_t, Unlimited, OwnLocale>, {"wcscasecmp"}},
    {compareIgnoringCase<wchar_t, Unlimited, GivenLocale>, {"wcscasecmp_l"}},
    {compareIgnoringCase<wchar_t, Limited, OwnLocale>, {"wcsncasecmp"}},
    {compareIgnoringCase<wchar_t, Limited, GivenLocale>, {"wcsncasecmp_l"}},
    {compareStrings<char, Unlimited>, {"strcoll"}, collatesPlainly<OwnLocale>},
    {compareStrings<char, Unlimited>, {"strcoll_l"}, collatesPlainly<GivenLocale, 2>},
    {compareStrings<wchar_t, Unlimited>, {"wcscoll"}, collatesPlainly<OwnLocale>},
    {compareStrings<wchar_t, Unlimited>, {"wcscoll_l"}, collatesPlainly<GivenLocale, 2>},
    {copyTruncating<char>, {"strxfrm"}, collatesPlainly<OwnLocale>},
    {copyTruncating<char>, {"strxfrm_l"}, collatesPlainly<GivenLocale, 3>},
    {copyTruncating<wchar_t>, {"wcsxfrm"}, collatesPlainly<OwnLocale>},
    {copyTruncating<wchar_t>, {"wcsxfrm_l"}, collatesPlainly<GivenLocale, 3>},
    {copyTruncating<char>, {"strlcpy", "__strlcpy_chk"}},
    {copyTruncating<wchar_t>, {"wcslcpy", "__wcslcpy_chk"}},
    {appendTruncating<char>, {"strlcat", "__strlcat_chk"}},
    {appendTruncating<wchar_t>, {"wcslcat", "__wcslcat_chk"}},
    {copyString<char, Unlimited>, {"strcpy", "stpcpy", "__strcpy_chk", "__stpcpy_chk"}},
    {copyString<char, Limited>, {"strncpy", "stpncpy", "__strncpy_chk", "__stpncpy_chk"}},
    {copyString<wchar_t, Unlimited>, {"wcscpy", "wcpcpy", "__wcscpy_chk", "__wcpcpy_chk"}},
    {copyString<wchar_t, Limited>, {"wcsncpy", "wcpncpy", "__wcsncpy_chk", "__wcpncpy_chk"}},
    {appendString<char, Unlimited>, {"strcat", "__strcat_chk"}},
    {appendString<char, Limited>, {"strncat", "__strncat_chk"}},
    {appendString<wchar_t, Unlimited>, {"wcscat", "__wcscat_chk"}},
    {appendString<wchar_t, Limited>, {"wcsncat", "__wcsncat_chk"}},
    {findString<char, find>, {"strstr"}},
    {findString<char, findIgnoringCase>, {"strcasestr"}},
    {findString<wchar_t, findWide>, {"wcsstr", "wcswcs"}},
    {spanString<char, std::strspn>, {"strspn"}},
    {spanString<char, std::strcspn>, {"strcspn", "strpbrk"}},
    {spanString<wchar_t, std::wcsspn>, {"wcsspn"}},
    {spanString<wchar_t, std::wcscspn>, {"wcscspn", "wcspbrk"}},
    {separateField, {"strsep"}},
    {takeTokenFromHiddenRest, {"strtok"}},
    {takeToken<char, std::strspn, std::strcspn>, {"strtok_r"}},
    {takeToken<wchar_t, std::wcsspn, std::wcscspn>, {"wcstok"}},
    {updateLock, {"pthread_mutex_lock", "pthread_mutex_unlock", "pthread_spin_lock", "pthread_spin_unlock"}},
};

/// As the program has it. 0 if this C library has no such function.
uint64_t addressOfFunction(const char *name) {
  void *found = dlsym(RTLD_DEFAULT, name);
  if (!found) dlerror(); // The program must not find the error.
  return reinterpret_cast<uint64_t>(found);
}

} // namespace

TimedCallees::TimedCallees()
    : allocators_{{addressOfFunction("calloc"), NewBlock::Zeroed},
                  {addressOfFunction("realloc"), NewBlock::Moved},
                  {addressOfFunction("strdup"), NewBlock::Duplicated},
                  {addressOfFunction("strndup"), NewBlock::Duplicated},
                  {addressOfFunction("wcsdup"), NewBlock::DuplicatedWide}} {
  for (const Family &family : families)
    for (const char *name : family.names)
      if (const uint64_t address = name ? addressOfFunction(name) : 0)
        routines_[address] = {family.routine, family.condition};

  for (const char *name :
       {"__kmpc_omp_taskwait", "__kmpc_omp_taskwait_deps_51", "__kmpc_omp_wait_deps", "__kmpc_end_taskgroup"})
    if (const uint64_t address = addressOfFunction(name)) spinners_.push_back(address);
}

bool TimedCallees::time(sim::cpu::Cpu &cpu, const abi::TraceCall &call) const {
  const auto found = routines_.find(call.callee);
  if (found == routines_.end()) return false;

  const auto [routine, condition] = found->second;
  const Call made(cpu, call);
  if (condition && !condition(made)) return false;
  if (routine && cpu.seesAccesses()) routine(made);
  return true;
}

TimedCallees::NewBlock TimedCallees::newBlockOf(const abi::TraceCall &call) const {
  const auto found = allocators_.find(call.callee);
  return found == allocators_.end() ? NewBlock::Untouched : found->second;
}

} // namespace parapet::runtime

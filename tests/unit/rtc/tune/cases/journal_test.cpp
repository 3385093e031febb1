#include "rtc/tune/journal.hpp"

#include "tests/support/support.hpp"

namespace kiln::tuning {
namespace {

using kiln::testing::Scratch;

constexpr std::chrono::seconds a_minute(60);

TEST(TuneJournal, GivesAnEntryToOneProcessAndKeepsItsFirstRecord) {
  const Scratch scratch;
  Journal first(scratch.path());
  Journal second(scratch.path());
  EXPECT_TRUE(first.claim(false, {{"n", "1"}}));
  EXPECT_FALSE(second.claim(false, {{"n", "2"}}));
  second.refresh();
  second.close_orphans(a_minute);
  EXPECT_TRUE(second.refresh().empty()) << "the owner is alive";

  publish(first.result_file(0), {.measurement = {.milliseconds = 0.1}});
  publish(first.result_file(0), {.measurement = {.milliseconds = 0.2}});
  second.refresh();
  EXPECT_EQ(second.entries().at(0).record.value().measurement.milliseconds, 0.1);
}

TEST(TuneJournal, TakesBackTheWorkOfASilentProcessOnAnotherMachine) {
  const Scratch scratch;
  const auto heartbeat = scratch.write("processes/elsewhere", "");
  scratch.write("000000.claim", R"({"final": false, "values": {"n": "1"}, "owner": "elsewhere"})");
  Journal journal(scratch.path());
  journal.refresh();
  journal.close_orphans(a_minute);
  EXPECT_TRUE(journal.refresh().empty());

  std::filesystem::last_write_time(heartbeat, std::filesystem::last_write_time(heartbeat) - 2 * a_minute);
  journal.close_orphans(a_minute);
  journal.refresh();
  EXPECT_EQ(journal.entries().at(0).record.value().end, Record::End::returned);
}

TEST(TuneJournal, ReadsPastFilesThatAPowerCutEmptied) {
  const Scratch scratch;
  scratch.write("000000.claim", "");
  scratch.write("000001.claim", R"({"final": false, "values": {"n": "1"}, "owner": "gone"})");
  scratch.write("000001.result", "");
  Journal journal(scratch.path());
  journal.refresh();
  ASSERT_EQ(journal.entries().size(), 2U);
  for (const Entry& entry : journal.entries()) EXPECT_EQ(entry.record.value().end, Record::End::returned);
}

} // namespace
} // namespace kiln::tuning

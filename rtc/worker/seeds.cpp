#include "rtc/worker/seeds.hpp"

#include <algorithm>

namespace kiln::rtc {

Seed::~Seed() {
  if (state_ != State::ready) return;
  // It reaps its forks, which a container with no init would keep for ever.
  constexpr int poll_ms = 2000;
  process_->channel().hang_up();
  (void)process_->channel().is_closed(poll_ms);
}

Seed::State Seed::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

Seed::State Seed::parse(const Job& job, const std::filesystem::path& worker, const Channel::GiveUp& give_up) {
  try {
    const bool has_folder = process_.emplace(worker).has_folder();
    const std::optional<Reply> reply = has_folder ? process_->ask(job, give_up) : std::nullopt;
    if (reply && reply->output.ok) return State::ready;
  } catch (const Error&) { // NOLINT(bugprone-empty-catch): the plain compile meets the same trouble, and reports it.
  }
  process_.reset();
  return give_up() ? State::unparsed : State::useless;
}

std::optional<Channel> Seed::fork(const Job& job, const std::filesystem::path& worker, const Channel::GiveUp& give_up) {
  constexpr std::chrono::milliseconds timeout(20);
  std::unique_lock lock(mutex_);
  while (!parsed_.wait_for(lock, timeout, [&] { return state_ != State::parsing; }))
    if (give_up()) return std::nullopt;
  if (state_ == State::unparsed) {
    state_ = State::parsing;
    lock.unlock();
    const State reached = parse(job, worker, give_up);
    lock.lock();
    state_ = reached;
    parsed_.notify_all();
  }
  if (state_ != State::ready) return std::nullopt;
  auto [ours, theirs] = socket_pair();
  if (process_->channel().hand_over(theirs)) return Channel(std::move(ours));
  process_.reset();
  state_ = State::unparsed;
  return std::nullopt;
}

std::shared_ptr<Seed> Seeds::get(const std::string& lead_id) {
  std::shared_ptr<Seed> oldest; // It ends after the lock is given up.
  const std::lock_guard lock(mutex_);
  if (const auto known = std::ranges::find(seeds_, lead_id, &Seed::id); known != seeds_.end())
    seeds_.splice(seeds_.begin(), seeds_, known);
  else
    seeds_.push_front(std::make_shared<Seed>(lead_id));
  if (seeds_.size() > most) {
    oldest = std::move(seeds_.back());
    seeds_.pop_back();
  }
  return seeds_.front();
}

Seed::State Seeds::state_of(const std::string& lead_id) const {
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find(seeds_, lead_id, &Seed::id);
  return known == seeds_.end() ? Seed::State::unparsed : (*known)->state();
}

} // namespace kiln::rtc

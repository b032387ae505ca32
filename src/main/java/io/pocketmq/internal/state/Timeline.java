package io.pocketmq.internal.state;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.log.Decoder;
import io.pocketmq.internal.log.Encoder;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * The large steps of the wall clock that the log has recorded, and what they mean for the age of a record. Immutable.
 *
 * <p>When the clock <em>falls</em> far behind the last record, nobody can tell which of the two was wrong. So new records
 * take the new time, and the earlier ones count as no later than that. If the clock then <em>returns</em>, in one step that
 * makes up at least half of the fall, the fall was the mistake: the earlier records count by their own times again, and
 * those in between count as written at the return. Either way nothing ages faster than it really did, and the times that
 * count never go backwards along the log.
 */
public final class Timeline {
    /** A smaller step back is absorbed. It is more than any mistake about time zones. */
    public static final long LARGE_STEP_MILLIS = TimeUnit.DAYS.toMillis(1);

    static final Timeline UNBROKEN = new Timeline(List.of());
    private static final int MAX_STEPS = 64;

    /**
     * One step, from the time of the last record to that of the next.
     *
     * @param position where it is in the log
     * @param since the records from here up to the step count as written at its end. For a fall there are none
     */
    public record Step(long position, long since, long from, long to) {
        public boolean isFall() {
            return to < from;
        }
    }

    private final List<Step> steps;

    private Timeline(List<Step> steps) {
        this.steps = List.copyOf(steps);
    }

    /** Returns the steps, oldest first. A return has replaced the falls that it undid. */
    public List<Step> steps() {
        return steps;
    }

    /** Returns the position of the last step, or 0. */
    public long lastPosition() {
        return steps.isEmpty() ? 0 : steps.get(steps.size() - 1).position();
    }

    /** Returns whether going from one time to another is a fall or a return. */
    public boolean isStep(long from, long to) {
        return from - to > LARGE_STEP_MILLIS || firstUndone(from, to) < steps.size();
    }

    /** Returns the index of the first fall that a step forward undoes, or the number of steps. */
    private int firstUndone(long from, long to) {
        int first = steps.size();
        long low = from;
        for (int i = steps.size() - 1; i >= 0; i--) {
            Step step = steps.get(i);
            if (step.isFall() && low < step.from() && to - low >= (step.from() - step.to()) / 2) {
                first = i;
                low = step.from();
            }
        }
        return first;
    }

    Timeline with(long position, long from, long to) {
        int undone = to < from ? steps.size() : firstUndone(from, to);
        List<Step> next = new ArrayList<>(steps.subList(0, undone));
        next.add(new Step(position, undone < steps.size() ? steps.get(undone).since() : position, from, to));
        if (next.size() > MAX_STEPS) {
            // Everything before the oldest that is kept then counts as written at that step, which is never too early.
            next.remove(0);
            Step oldest = next.get(0);
            next.set(0, new Step(oldest.position(), 0, oldest.from(), oldest.to()));
        }
        return new Timeline(next);
    }

    /** Returns the timeline as it will be once a record follows the last one, at another time. */
    public Timeline asOf(long lastTime, long now) {
        return isStep(lastTime, now) ? with(Long.MAX_VALUE, lastTime, now) : this;
    }

    /** Returns a position with the same steps before it as a record has, of which only the time and two bounds are known. */
    public long locate(long earliest, long latest, long recordTime) {
        long position = earliest;
        for (Step step : steps) {
            boolean isAfter =
                    recordTime >= step.to() && (!step.isFall() || recordTime - step.to() < step.from() - recordTime);
            if (isAfter && step.position() <= latest) {
                position = Math.max(position, step.position());
            } else if (!step.isFall() && recordTime <= step.from() && step.since() <= latest) {
                position = Math.max(position, step.since());
            }
        }
        return position;
    }

    /** Returns the time from which a record's age counts. */
    public long effectiveTime(long position, long recordTime) {
        long time = recordTime;
        for (int i = 0; i < steps.size(); i++) {
            Step step = steps.get(i);
            if (position < step.position()) {
                time = position >= step.since() ? step.to() : Math.min(time, step.to());
            }
        }
        return time;
    }

    /** Returns how far the clock has stepped since a record was written, leaving out falls that were undone. */
    public long stepsSince(long position) {
        long sum = 0;
        for (Step step : steps) {
            if (position < step.position() && (step.isFall() || position >= step.since())) {
                sum += step.to() - step.from();
            }
        }
        return sum;
    }

    void encode(Encoder out) {
        out.putInt(steps.size());
        steps.forEach(step -> out.putLong(step.position())
                .putLong(step.since())
                .putLong(step.from())
                .putLong(step.to()));
    }

    static Timeline decode(Decoder in, long logEnd) {
        List<Step> steps = new ArrayList<>();
        for (long count = Checks.between("number of clock steps", in.getCount(), 0, MAX_STEPS); count > 0; count--) {
            long position = Checks.between("position of a clock step", in.getLong(), 0, logEnd);
            steps.add(new Step(
                    position,
                    Checks.between("start of a clock step", in.getLong(), 0, position),
                    time(in.getLong()),
                    time(in.getLong())));
        }
        return new Timeline(steps);
    }

    static long time(long epochMillis) {
        return Checks.between("time of a clock step", epochMillis, 0, Long.MAX_VALUE);
    }
}

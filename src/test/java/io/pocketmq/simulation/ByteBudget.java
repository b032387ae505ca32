package io.pocketmq.simulation;

import static io.pocketmq.simulation.Model.require;

import io.pocketmq.consumer.Ordering;
import io.pocketmq.simulation.SimulatedHost.Outcome;
import io.pocketmq.simulation.SimulationPlan.Lowering;
import io.pocketmq.store.Retention;

/** Lowers a seed's byte budget, once, and checks before every disk operation that the files keep to the one in force. */
final class ByteBudget {
    private final World world;
    private final Drive drive;
    private long budget;
    private boolean isLowered;

    /** What the files took when the budget was lowered, until producers have found room again. Otherwise 0. */
    private long inheritedBytes;

    /** What they took then, for good. */
    private long bytesAtLowering;

    /** The most by which one large retry or dead letter has taken the held messages past their cap, until sends resume. */
    private long heldBeyondCap;

    /** The largest hold whose write the count of held bytes did not show, since sends last went through. */
    private long beingHeldBytes;

    ByteBudget(World world) {
        this.world = world;
        this.drive = world.host.drive;
        this.budget = world.plan.retention().maxBytes().orElse(Long.MAX_VALUE);
    }

    /** Returns whether the store may hold more than it would have let producers send. */
    boolean mayBeOverdrawn() {
        return inheritedBytes > 0 || world.plan.largeOutputs();
    }

    void lowerWhileOpen() {
        if (isTimeToLower(Lowering.WHILE_OPEN)) {
            inherit();
            Runnable call = () -> world.engine().admin().setRetention(lowered());
            if (world.call("lower the budget", true, call) == Outcome.ACKNOWLEDGED) {
                lowered(Feat.LOWERED_THE_BUDGET_WHILE_OPEN);
            }
        }
    }

    void lowerWhileClosed() {
        if (isTimeToLower(Lowering.AT_A_REOPEN)) {
            world.note("lower the budget");
            inherit();
            world.host.config = world.host.config.withRetention(lowered());
            lowered(Feat.LOWERED_THE_BUDGET_AT_A_REOPEN);
        }
    }

    private boolean isTimeToLower(Lowering when) {
        return world.plan.lowering() == when
                && !isLowered
                && !world.calm
                && (drive.usedBytes() > SimulationPlan.SMALLEST_BUDGET / 2 || world.oneIn(20));
    }

    private Retention lowered() {
        return world.plan.retention().withMaxBytes(SimulationPlan.SMALLEST_BUDGET);
    }

    private void inherit() {
        inheritedBytes = Math.max(1, drive.usedBytes());
        bytesAtLowering = inheritedBytes;
    }

    /** Hears of a power cut, which may bring back the files that were deleted to meet a lowered budget. */
    void powerWasCut() {
        if (drive.usedBytes() > budget) {
            inheritedBytes = bytesAtLowering;
        }
    }

    private void lowered(Feat feat) {
        isLowered = true;
        budget = SimulationPlan.SMALLEST_BUDGET;
        world.coverage.add(feat);
        if (inheritedBytes > budget) {
            world.coverage.add(Feat.LOWERED_THE_BUDGET_BELOW_THE_FILES);
        }
    }

    /** Hears of a redrive, which writes a dead letter again, and may borrow for that as a large retry may. */
    void redrives(Sent message) {
        beingHeldBytes = Math.max(beingHeldBytes, message.message.bodyLength());
    }

    /** Hears of a failure. If the message is held already, its old copy stays until the new one is written. And a first hold past the cap is in the files before it is counted. */
    void fails(GroupModel group, Sent message) {
        boolean isHeld = group.ordering != Ordering.QUEUE && group.of(message).failures > 0;
        if (isHeld || heldBeyondCap > 0) {
            beingHeldBytes = Math.max(beingHeldBytes, message.message.bodyLength());
        }
    }

    /** Hears how a producer's send went. */
    void sent(Outcome outcome) {
        if (outcome == Outcome.ACKNOWLEDGED && drive.usedBytes() <= budget) {
            heldBeyondCap = 0;
            beingHeldBytes = 0;
        }
        if (outcome == Outcome.ACKNOWLEDGED && isLowered && drive.usedBytes() <= budget) {
            inheritedBytes = 0;
        } else if (outcome == Outcome.REFUSED && world.host.complaint.contains("reserved for draining")) {
            world.coverage.add(Feat.FILLED_THE_BUDGET);
        }
    }

    void check(DriveOperation step) {
        if (budget == Long.MAX_VALUE) {
            return;
        }
        if (world.engine() != null) {
            heldBeyondCap = Math.max(heldBeyondCap, StoredProgress.heldBytes(world.engine()) - budget / 8);
        }
        // A store that was too full for its new budget needs some room to drain in, and a large batch may borrow.
        long limit = Math.max(budget, inheritedBytes + budget / 3)
                + (world.plan.largeOutputs() ? budget / 2 : heldBeyondCap + beingHeldBytes);
        long used = drive.usedBytes();
        world.check(() -> require(used <= limit, "The files take", used, "bytes, over", limit, "before", step));
    }
}

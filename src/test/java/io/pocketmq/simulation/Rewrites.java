package io.pocketmq.simulation;

import io.pocketmq.simulation.Drive.Fault;
import io.pocketmq.simulation.DriveOperation.Kind;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Tells from the disk's steps when the store is packing or upgrading, and aims faults there, since chance seldom would. */
final class Rewrites {
    private enum Work {
        UPGRADE(9, Feat.UPGRADED, Feat.CRASHED_IN_AN_UPGRADE, Feat.HAD_AN_ERROR_IN_AN_UPGRADE),
        PACK(12, Feat.PACKED, Feat.CRASHED_IN_PACKING, Feat.HAD_AN_ERROR_IN_PACKING),
        /** Packing several files into one. */
        MERGE(18, Feat.MERGED, Feat.CRASHED_IN_A_MERGE, Feat.HAD_AN_ERROR_IN_A_MERGE);

        /** A few more steps than it usually takes. */
        final int steps;

        final Feat published;
        final Feat crashed;
        final Feat failed;

        Work(int steps, Feat published, Feat crashed, Feat failed) {
            this.steps = steps;
            this.published = published;
            this.crashed = crashed;
            this.failed = failed;
        }
    }

    private static final Pattern LOG_FILE = Pattern.compile("log/(\\d+)(?:\\.log|-\\d+-\\d+\\.pack)");
    private static final Pattern NEW_PACK = Pattern.compile("log/(\\d+)-(\\d+)-\\d+\\.pack\\.tmp");
    private static final String NEW_MARK = "mark.tmp";

    private final World world;
    private final Drive drive;

    /** One in this many packed files gets a fault. */
    private final int rarity;

    private Work current;
    private boolean isPublished;

    Rewrites(World world) {
        this.world = world;
        this.drive = world.host.drive;
        this.rarity = world.pick(List.of(3, 8, 30));
        drive.onFault(this::struck);
    }

    static boolean writesAPack(DriveOperation step) {
        return step.name().endsWith(".pack.tmp");
    }

    /** Hears of a step that is about to be taken. */
    void before(DriveOperation step) {
        Work begun = step.kind() == Kind.CREATE ? begunBy(step) : null;
        if (begun != null) {
            current = begun;
            isPublished = false;
            if (!world.calm && world.oneIn(begun == Work.UPGRADE ? 3 : rarity)) {
                aim(step);
            }
        } else if (current != null && !continues(step)) {
            current = null;
        } else if (current != null && step.kind() == Kind.FORCE_FOLDER) {
            isPublished = true;
            world.coverage.add(current.published);
        }
    }

    private Work begunBy(DriveOperation step) {
        if (step.name().equals(NEW_MARK)) {
            return drive.names("").contains("mark") ? Work.UPGRADE : null;
        }
        Matcher pack = NEW_PACK.matcher(step.name());
        if (!pack.matches()) {
            return null;
        }
        long sources = drive.names("log").stream()
                .map(LOG_FILE::matcher)
                .filter(Matcher::matches)
                .mapToLong(file -> Long.parseLong(file.group(1)))
                .filter(base -> base >= Long.parseLong(pack.group(1)) && base < Long.parseLong(pack.group(2)))
                .distinct()
                .count();
        return sources > 1 ? Work.MERGE : Work.PACK;
    }

    private boolean continues(DriveOperation step) {
        if (current == Work.UPGRADE) {
            return !isPublished && (step.name().equals(NEW_MARK) || step.kind() == Kind.FORCE_FOLDER);
        } else if (isPublished) {
            return step.is(Kind.DELETE, "log/") || step.is(Kind.DELETE, "keys/");
        }
        return writesAPack(step)
                || step.is(Kind.OPEN, "log/")
                || step.is(Kind.MAP, "log/")
                || step.is(Kind.FORCE_FOLDER, "log");
    }

    private void aim(DriveOperation first) {
        Fault fault = world.pick(List.of(Fault.CRASH, Fault.CRASH, Fault.IO_ERROR, Fault.NO_SPACE));
        int pass = world.random.nextInt(current.steps);
        world.note("  arm " + fault + " " + pass + " steps after " + first);
        drive.arm(fault, pass, step -> true);
        drive.alsoFail(world.oneIn(4) ? world.random.nextInt(1, 4) : 0);
    }

    private void struck(Fault fault) {
        if (current != null) {
            world.coverage.add(fault == Fault.CRASH ? current.crashed : current.failed);
            current = null;
        }
    }
}

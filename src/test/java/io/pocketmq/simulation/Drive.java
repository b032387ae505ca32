package io.pocketmq.simulation;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * A disk with its page cache, which outlives the processes that use it. Each process sees it through a {@link
 * SimulatedDisk}. What a fault does follows from the seed. Thread-safe: its monitor guards every file and folder.
 */
final class Drive {
    enum Fault {
        /** The process dies, before the step or part of the way through it. */
        CRASH,
        IO_ERROR,
        NO_SPACE
    }

    final SplittableRandom random;
    final int pageBytes;
    final SortedMap<String, SimulatedFolder> folders = new TreeMap<>();
    /** Files that have a name, or a user. */
    final Set<SimulatedFile> files = new LinkedHashSet<>();

    private final List<String> misuse = new ArrayList<>();
    private final List<SimulatedDisk> mounted = new ArrayList<>();
    private volatile Consumer<DriveOperation> watcher = step -> {};
    private Consumer<Fault> faultListener = fault -> {};
    private long changes;
    private long capacity = Long.MAX_VALUE;
    private boolean copyOnWrite;
    private boolean copied;
    private boolean quiet;
    private boolean ranOutOfSpace;
    private Fault armed;
    private Predicate<DriveOperation> target;
    private long stepsToPass;
    private int aftershocks;
    private int failures;
    private int failedForces;
    private DriveOperation struck;

    Drive(long seed) {
        this(seed, 512);
    }

    Drive(long seed, int pageBytes) {
        this.random = new SplittableRandom(seed);
        this.pageBytes = pageBytes;
        folders.put("", new SimulatedFolder());
    }

    /** Starts a process that may write. */
    synchronized SimulatedDisk mount() {
        if (random.nextBoolean()) {
            files.forEach(SimulatedFile::evictForgotten);
        }
        return mount(true);
    }

    /** Starts a process for which any change is misuse. */
    synchronized SimulatedDisk mountForReading() {
        return mount(false);
    }

    private SimulatedDisk mount(boolean writable) {
        SimulatedDisk disk = new SimulatedDisk(this, writable);
        mounted.add(disk);
        return disk;
    }

    /** Kills every process. The cache stays. */
    synchronized void kill() {
        mounted.forEach(SimulatedDisk::die);
        mounted.clear();
    }

    synchronized void powerCut() {
        powerCut(PowerCutDamage.any(random));
    }

    synchronized void powerCut(PowerCutDamage damage) {
        kill();
        files.clear();
        for (SimulatedFolder folder : folders.values()) {
            folder.powerCut(damage, random);
            files.addAll(folder.entries().values());
        }
    }

    /** Lets some matching steps pass, and strikes the next one, once. It replaces any fault that has yet to strike. */
    synchronized void arm(Fault fault, long stepsToPass, Predicate<DriveOperation> target) {
        this.armed = fault;
        this.stepsToPass = stepsToPass;
        this.target = target;
        this.struck = null;
        this.aftershocks = 0;
    }

    /** Makes the steps right after the armed fault's fail too, which reaches the code that cleans up after a failure. */
    synchronized void alsoFail(int steps) {
        aftershocks = steps;
    }

    synchronized void disarm() {
        armed = null;
    }

    /** Returns the step that the last fault to be armed struck, or null. */
    synchronized DriveOperation struck() {
        return struck;
    }

    /** Shows each step to a watcher first. The watcher may block without holding up other threads' steps. */
    void watch(Consumer<DriveOperation> watcher) {
        this.watcher = watcher;
    }

    /** Tells a listener of each armed fault as it strikes. */
    synchronized void onFault(Consumer<Fault> listener) {
        faultListener = listener;
    }

    /** Returns how many steps have written to the log or deleted a file. Without one, no room can have appeared. */
    synchronized long changes() {
        return changes;
    }

    /** Runs a check with no fault striking or counting down. For single-threaded use. */
    <T> T quietly(Supplier<T> check) {
        boolean before = quiet;
        quiet = true;
        try {
            return check.get();
        } finally {
            quiet = before;
        }
    }

    synchronized void setCapacity(long bytes) {
        capacity = bytes;
    }

    synchronized void setCopyOnWrite(boolean copyOnWrite) {
        this.copyOnWrite = copyOnWrite;
    }

    synchronized boolean isCopyOnWrite() {
        return copyOnWrite;
    }

    /** Makes every file a copy that shares its blocks with an original elsewhere: writing needs space, and deleting frees none. */
    synchronized void shareBlocks() {
        copied = true;
        files.forEach(SimulatedFile::shareBlocks);
    }

    synchronized boolean wasCopied() {
        return copied;
    }

    synchronized long usedBytes() {
        long bytes = 0;
        for (SimulatedFile file : files) {
            bytes += file.allocatedBytes();
        }
        return bytes;
    }

    synchronized long freeBytes() {
        return capacity == Long.MAX_VALUE ? capacity : Math.max(0, capacity - usedBytes());
    }

    /** Returns the full names of a folder's files. */
    synchronized List<String> names(String folder) {
        return folders.containsKey(folder)
                ? List.copyOf(folders.get(folder).entries().keySet())
                : List.of();
    }

    /** Returns how many steps have failed, for lack of space or by a fault. */
    synchronized int failures() {
        return failures;
    }

    synchronized boolean hasRunOutOfSpace() {
        return ranOutOfSpace;
    }

    synchronized int failedForces() {
        return failedForces;
    }

    /** Throws if a process did something that would crash a real JVM or leak, even if it swallowed the error. */
    synchronized void checkUse() {
        if (!misuse.isEmpty()) {
            throw new AssertionError("The disk was misused: " + misuse);
        }
    }

    void announce(DriveOperation step) {
        watcher.accept(step);
    }

    /** Returns the fault that strikes a step, or null. */
    Fault faultAt(DriveOperation step) {
        if (step.kind() == DriveOperation.Kind.DELETE
                || step.is(DriveOperation.Kind.WRITE, "log")
                || step.is(DriveOperation.Kind.PUT, "log")) {
            changes++;
        }
        if (armed == null
                || quiet
                || (step.kind() == DriveOperation.Kind.PUT && armed != Fault.CRASH)
                || !target.test(step)
                || stepsToPass-- > 0) {
            return null;
        }
        Fault fault = armed;
        armed = fault != Fault.CRASH && aftershocks-- > 0 ? fault : null;
        target = next -> true;
        struck = step;
        faultListener.accept(fault);
        return fault;
    }

    void countFailure(Fault fault, DriveOperation step) {
        ranOutOfSpace |= fault == Fault.NO_SPACE;
        failures++;
        if (step.kind() == DriveOperation.Kind.FORCE || step.kind() == DriveOperation.Kind.FORCE_FOLDER) {
            failedForces++;
        }
    }

    void noteMisuse(String what) {
        misuse.add(what);
    }

    AssertionError misused(String what) {
        noteMisuse(what);
        return new AssertionError(what);
    }

    /** Frees a file's space if it has neither a name nor a user. */
    void release(SimulatedFile file) {
        if (file != null && file.users == 0 && folderOf(file.name).entries().get(file.name) != file) {
            files.remove(file);
        }
    }

    /** Returns the folder that holds a name, or null. */
    SimulatedFolder folderOf(String name) {
        return folders.get(name.substring(0, Math.max(0, name.indexOf('/'))));
    }
}

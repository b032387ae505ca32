package io.pocketmq.simulation;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SortedMap;
import java.util.SplittableRandom;
import java.util.TreeMap;

/** One folder's entries. A power cut keeps any subset of the changes since the last force. Guarded by its {@link Drive}. */
final class SimulatedFolder {
    /** A creation has no old name, a deletion has no new name, and a rename has both. */
    private record Change(String oldName, String newName, SimulatedFile file) {
        void applyTo(SortedMap<String, SimulatedFile> entries) {
            if (oldName != null) {
                entries.remove(oldName, file);
            }
            if (newName != null) {
                entries.put(newName, file);
            }
        }
    }

    private final SortedMap<String, SimulatedFile> cached = new TreeMap<>();
    private final SortedMap<String, SimulatedFile> stored = new TreeMap<>();
    private final List<Change> unforced = new ArrayList<>();

    /** Returns the files by their full names. */
    SortedMap<String, SimulatedFile> entries() {
        return Collections.unmodifiableSortedMap(cached);
    }

    void change(String oldName, String newName, SimulatedFile file) {
        Change change = new Change(oldName, newName, file);
        change.applyTo(cached);
        unforced.add(change);
        if (newName != null) {
            file.name = newName;
        }
    }

    void force() {
        unforced.forEach(change -> change.applyTo(stored));
        unforced.clear();
    }

    void powerCut(PowerCutDamage damage, SplittableRandom random) {
        for (Change change : unforced) {
            if (damage.keepsMetadata(random)) {
                stored.values().remove(change.file());
                change.applyTo(stored);
            }
        }
        unforced.clear();
        cached.clear();
        cached.putAll(stored);
        cached.forEach((name, file) -> {
            file.name = name;
            file.powerCut(damage, random);
        });
    }
}

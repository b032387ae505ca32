package io.pocketmq.internal.disk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import org.junit.jupiter.api.Test;

class MemoryDiskTest extends DiskContract {
    @Override
    Disk newDisk() {
        return new MemoryDisk();
    }

    @Test
    void aGibibyteOfZerosTakesNoMemory() {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        try (DiskFile file = disk.create("a")) {
            long before = threads.getCurrentThreadAllocatedBytes();
            file.setLength(1 << 29);
            file.zero(0, 1 << 30);
            assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(4096);

            try (Mapping mapping = file.map(1 << 30)) {
                mapping.putLong((1 << 30) - 8, 7);
                assertThat(Mappings.getLong(mapping, (1 << 30) - 8)).isEqualTo(7);
                assertThat(Mappings.getLong(mapping, 1 << 29)).isZero();
            }
        }
    }

    @Test
    void closingKeepsTheContent() {
        put(disk, "a", "kept");
        disk.close();

        assertThat(text(disk, "a")).isEqualTo("kept");
    }

    @Test
    void aPowerCutNeedsADiskThatTracksForces() {
        assertThatThrownBy(new MemoryDisk()::powerCut).hasMessageContaining("withPowerCuts");
    }
}

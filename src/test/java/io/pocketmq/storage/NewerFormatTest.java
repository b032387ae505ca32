package io.pocketmq.storage;

import static io.pocketmq.storage.Stores.QUEUE;
import static io.pocketmq.storage.Stores.START;
import static io.pocketmq.storage.Stores.at;
import static io.pocketmq.storage.Stores.fill;
import static io.pocketmq.storage.Stores.text;
import static io.pocketmq.storage.Stores.withoutThreads;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.PocketMQ;
import io.pocketmq.error.UnsupportedFormatException;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.storage.StoreFolder.Place;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A store that a later version has written to. The offsets here are those of the format, on purpose. */
class NewerFormatTest {
    private static final int SEGMENT = 16 << 10;
    private static final int VERSION_AT = 4;
    private static final int CHECKED_FROM = 8;

    @TempDir
    Path directory;

    @ParameterizedTest
    @ValueSource(strings = {"mark", ".log", ".ckpt", ".idx"})
    void aFileOfANewerVersionIsRefusedByNameWithNothingTouched(String suffix) throws IOException {
        try (PocketMQ mq = at(directory, SEGMENT).open()) {
            fill(mq.store(), QUEUE, 30, 1000);
        }
        // An unclean stop, so that an open would have something to mend.
        Engine engine = withoutThreads(directory, SEGMENT);
        fill(engine.store(), QUEUE, 1, 1000);
        engine.abandon();
        List<Path> files = StoreFolder.in(directory, suffix);
        Path newer = files.get(files.size() - 1);
        new Place(newer, VERSION_AT).write(new byte[] {99});

        assertRefusedUntouched(newer, "version 99");
    }

    @Test
    void anIntactRecordOfAnUnknownKindIsRefusedAndNotTakenForATornTail() throws IOException {
        Engine engine = withoutThreads(directory, SEGMENT);
        engine.store().append(QUEUE, text("the last known record"));
        engine.abandon();
        byte[] last = text("the last known record").body();
        Place end = StoreFolder.find(directory, last).plus(last.length);

        ByteBuffer record = ByteBuffer.allocate(18).order(ByteOrder.LITTLE_ENDIAN);
        record.putInt(record.capacity()).putInt(0).put((byte) 200).put((byte) 1).putLong(START.toEpochMilli());
        CRC32C crc = new CRC32C();
        crc.update(record.array(), CHECKED_FROM, record.capacity() - CHECKED_FROM);
        end.write(record.putInt(4, (int) crc.getValue() ^ record.capacity() ^ end.position())
                .array());

        assertRefusedUntouched(end.file(), "unknown kind 200");
    }

    private void assertRefusedUntouched(Path file, String cause) throws IOException {
        Map<Path, String> before = StoreFolder.fingerprint(directory);

        assertThatThrownBy(() -> PocketMQ.open(directory))
                .isInstanceOf(UnsupportedFormatException.class)
                .hasMessageContainingAll(file.toString(), cause);
        assertThat(StoreFolder.fingerprint(directory)).isEqualTo(before);
    }
}

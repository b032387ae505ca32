package io.pocketmq.bench.contender;

import io.aeron.Aeron;
import io.aeron.CommonContext;
import io.aeron.FragmentAssembler;
import io.aeron.Publication;
import io.aeron.Subscription;
import io.aeron.archive.Archive;
import io.aeron.archive.ArchiveThreadingMode;
import io.aeron.archive.ArchivingMediaDriver;
import io.aeron.archive.checksum.Checksums;
import io.aeron.archive.client.AeronArchive;
import io.aeron.archive.status.RecordingPos;
import io.aeron.driver.MediaDriver;
import io.aeron.driver.ThreadingMode;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.function.LongConsumer;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.agrona.concurrent.status.CountersReader;

/** Aeron Archive, recording a stream in shared memory with CRC32C. A message can be read once the recording has reached it. */
final class AeronRecording implements Contender {
    private static final String CONTROL = "aeron:ipc?term-length=64k";
    private static final String CHANNEL = "aeron:ipc?term-length=16m";
    private static final int STREAM = 1001;
    private static final int REPLAY_STREAM = 1002;

    private final Workload workload;
    private final ArchivingMediaDriver driver;
    private final AeronArchive archive;
    private final Publication publication;
    private final CountersReader counters;
    private final int recorded;

    AeronRecording(Path directory, Workload workload) {
        this.workload = workload;
        String shared = CommonContext.generateRandomDirName();
        driver = ArchivingMediaDriver.launch(
                new MediaDriver.Context()
                        .aeronDirectoryName(shared)
                        .dirDeleteOnShutdown(true)
                        .threadingMode(ThreadingMode.SHARED)
                        .termBufferSparseFile(false),
                new Archive.Context()
                        .aeronDirectoryName(shared)
                        .archiveDir(directory.resolve("archive").toFile())
                        .threadingMode(ArchiveThreadingMode.SHARED)
                        .controlChannelEnabled(false)
                        .replicationChannel("aeron:udp?endpoint=127.0.0.1:0")
                        .archiveClientContext(new AeronArchive.Context().controlResponseChannel(CONTROL))
                        .recordChecksum(Checksums.crc32c()));
        archive = AeronArchive.connect(new AeronArchive.Context()
                .aeronDirectoryName(shared)
                .controlRequestChannel(CONTROL)
                .controlResponseChannel(CONTROL));
        publication = archive.addRecordedPublication(CHANNEL, STREAM);
        counters = archive.context().aeron().countersReader();
        Await.until("the recording to start", () -> findCounter() != Aeron.NULL_VALUE);
        recorded = findCounter();
    }

    private int findCounter() {
        return RecordingPos.findCounterIdBySession(counters, publication.sessionId(), archive.archiveId());
    }

    @Override
    public Sender sender() {
        DirectBuffer[] bodies = new DirectBuffer[workload.keys()];
        Arrays.setAll(bodies, key -> new UnsafeBuffer(workload.body(key)));
        return key -> {
            for (long result = publication.offer(bodies[key]); result < 0; result = publication.offer(bodies[key])) {
                if (result != Publication.BACK_PRESSURED && result != Publication.ADMIN_ACTION) {
                    throw new IllegalStateException("Aeron refused a message: " + Publication.errorString(result));
                }
                makeWay();
            }
            return publication;
        };
    }

    @SuppressWarnings("ThreadPriorityCheck") // With few cores, the driver and the archive need this one's.
    private static void makeWay() {
        Thread.yield();
    }

    @Override
    public void awaitReadable() {
        Await.until("the recording to catch up", () -> counters.getCounterValue(recorded) >= publication.position());
    }

    @Override
    public void read(LongConsumer digests) {
        long end = publication.position();
        long[] reached = {0};
        FragmentAssembler whole = new FragmentAssembler((buffer, at, length, header) -> {
            byte[] body = new byte[length];
            buffer.getBytes(at, body);
            digests.accept(Digest.of(body));
            reached[0] = header.position();
        });
        long recording = RecordingPos.getRecordingId(counters, recorded);
        try (Subscription replay = archive.replay(recording, 0, end, "aeron:ipc", REPLAY_STREAM)) {
            Await.until("the replay", () -> {
                for (int polled = 1; polled > 0; ) {
                    polled = replay.poll(whole, Pocket.READ_BATCH);
                }
                return reached[0] >= end;
            });
        }
    }

    @Override
    public void close() {
        archive.close();
        driver.close();
    }
}

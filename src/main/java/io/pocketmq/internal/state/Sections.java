package io.pocketmq.internal.state;

import io.pocketmq.error.UnsupportedFormatException;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.log.Decoder;
import io.pocketmq.internal.log.Encoder;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.payload.LittleEndian;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * What format 2 adds to the first block of a checkpoint: sections, each with a tag and a length. A reader passes over a section
 * that it does not know if the tag is negative, and otherwise refuses the store.
 *
 * @param sentIds how many rows of de-duplication ids come before those of the held messages
 */
record Sections(List<Segment.Extent> segments, int sentIds) {
    static final Sections NONE = new Sections(List.of(), 0);

    private static final int SEGMENTS = 1;
    private static final int CLOCK = 2;
    private static final int SENT_IDS = 3;
    private static final int RETENTIONS = 4;
    private static final int EXPIRED = 5;
    private static final int COUNT = 5;

    /** Writes all of the sections, and returns where those start that follow from the log alone. */
    static int encode(Encoder out, State state, List<Segment.Extent> segments) {
        out.putInt(COUNT);
        int lengthAt = begin(out, SEGMENTS);
        out.putInt(segments.size());
        for (Segment.Extent one : segments) {
            out.putLong(one.base()).putLong(one.end()).putLong(one.lastTime());
        }
        end(out, lengthAt);
        int stateStart = out.length();

        lengthAt = begin(out, CLOCK);
        state.timeline.encode(out);
        end(out, lengthAt);

        lengthAt = begin(out, SENT_IDS);
        out.putInt(state.sentIds.size());
        end(out, lengthAt);

        lengthAt = begin(out, RETENTIONS);
        out.putInt(state.topicsWithRetention().size());
        for (Topic topic : state.topicsWithRetention()) {
            TopicRetention.encode(
                    out.putInt(topic.id),
                    Objects.requireNonNull(topic.retention).retention());
        }
        end(out, lengthAt);

        lengthAt = begin(out, EXPIRED);
        encodeExpired(out, state);
        end(out, lengthAt);
        return stateStart;
    }

    private static void encodeExpired(Encoder out, State state) {
        int countAt = out.claim(Integer.BYTES);
        int count = 0;
        for (Group group : state.groups()) {
            for (Progress progress : group.progress()) {
                if (progress.expired > 0 || !progress.passedOver.isEmpty()) {
                    progress.passedOver.encode(out.putInt(group.id)
                            .putInt(progress.queue.topic.id)
                            .putInt(progress.queue.id)
                            .putLong(progress.expired));
                    count++;
                }
            }
        }
        LittleEndian.putInt(out.bytes(), countAt, count);
    }

    /** Starts a section, and returns where its length goes. */
    private static int begin(Encoder out, int tag) {
        return out.putInt(tag).claim(Integer.BYTES);
    }

    private static void end(Encoder out, int lengthAt) {
        LittleEndian.putInt(out.bytes(), lengthAt, out.length() - lengthAt - Integer.BYTES);
    }

    /** Reads the sections of a checkpoint at a log position into a state that has its catalog. */
    static Sections decode(Decoder in, State state, String path, long position) {
        List<Segment.Extent> segments = new ArrayList<>();
        int sentIds = 0;
        for (int count = in.getCount(); count > 0; count--) {
            int tag = in.getInt();
            Decoder section = in.getPart();
            switch (tag) {
                case SEGMENTS -> decodeSegments(section, segments);
                case CLOCK -> state.timeline = Timeline.decode(section, position);
                case SENT_IDS -> sentIds = section.getInt();
                case RETENTIONS ->
                    forEach(
                            section,
                            () -> state.setRetention(
                                    Records.queue(state, section.getInt(), 0).topic, TopicRetention.decode(section)));
                case EXPIRED -> forEach(section, () -> Records.applyExpire(state, section));
                default -> {
                    if (tag >= 0) {
                        throw new UnsupportedFormatException(
                                path + " has a section of unknown kind " + tag + ". Use a newer PocketMQ.");
                    }
                }
            }
        }
        Checks.between("number of segments", segments.size(), 1, Integer.MAX_VALUE);
        return new Sections(segments, sentIds);
    }

    private static void forEach(Decoder in, Runnable readOne) {
        for (int left = in.getCount(); left > 0; left--) {
            readOne.run();
        }
    }

    private static void decodeSegments(Decoder in, List<Segment.Extent> segments) {
        long end = 0;
        for (int left = in.getCount(); left > 0; left--) {
            long base = Checks.between("base of a segment", in.getLong(), end, Long.MAX_VALUE / 64);
            end = Checks.between("end of a segment", in.getLong(), base + 1, Long.MAX_VALUE / 64);
            segments.add(new Segment.Extent(base, end, in.getLong()));
        }
    }
}

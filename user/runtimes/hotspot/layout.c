// SPDX-License-Identifier: GPL-2.0
#include "runtimes/hotspot/layout.h"

#include <stdio.h>

#include "base/intern.h"
#include "base/memory.h"
#include "runtimes/exports.h"

#define MAX_ENTRIES 4096
#define ENTRIES_AT_ONCE 64
#define MAX_ENTRY_SIZE 128
#define MAX_NAME 96

static const struct version versions[] = {
	{ .major = 17 },
	{ .major = 21, .number_bias = 1, .packs_fields = true },
	{ .major = 25, .number_bias = 1, .packs_fields = true },
};

/*
 * The JVM's names for the items, in the versions @since to @until (0 for no limit). A place in an
 * nmethod is a pointer or else an offset, as the field's own type says.
 */
static const struct row {
	enum item item;
	const char *name;
	uint8_t since, until;
} rows[] = {
	{ VM_MAJOR_VERSION, "Abstract_VM_Version::_vm_major_version", 0, 0 },
	{ FLAG_TABLE, "JVMFlag::flags", 11, 0 },
	{ FLAG_COUNT, "JVMFlag::numFlags", 11, 0 },
	{ FLAG_NAME, "JVMFlag::_name", 11, 0 },
	{ FLAG_ADDRESS, "JVMFlag::_addr", 11, 0 },
	{ SIZEOF_FLAG, "JVMFlag", 11, 0 },
	{ FLAG_TABLE, "Flag::flags", 0, 10 },
	{ FLAG_COUNT, "Flag::numFlags", 0, 10 },
	{ FLAG_NAME, "Flag::_name", 0, 10 },
	{ FLAG_ADDRESS, "Flag::_addr", 0, 10 },
	{ SIZEOF_FLAG, "Flag", 0, 10 },

	{ CODE_HEAPS, "CodeCache::_heaps", 0, 0 },
	{ LIST_LENGTH, "GrowableArrayBase::_len", 0, 0 },
	{ LIST_DATA, "GrowableArray<int>::_data", 0, 0 },
	{ HEAP_MEMORY, "CodeHeap::_memory", 0, 0 },
	{ HEAP_SEGMENT_MAP, "CodeHeap::_segmap", 0, 0 },
	{ HEAP_SEGMENT_SHIFT, "CodeHeap::_log2_segment_size", 0, 0 },
	{ RESERVATION_START, "VirtualSpace::_low_boundary", 0, 0 },
	{ RESERVATION_END, "VirtualSpace::_high_boundary", 0, 0 },
	{ BLOCK_LENGTH, "HeapBlock::Header::_length", 0, 0 },
	{ BLOCK_USED, "HeapBlock::Header::_used", 0, 0 },
	{ SIZEOF_BLOCK, "HeapBlock", 0, 0 },
	{ BLOB_NAME, "CodeBlob::_name", 0, 0 },
	{ BLOB_SIZE, "CodeBlob::_size", 0, 0 },
	{ BLOB_FRAME_WORDS, "CodeBlob::_frame_size", 0, 0 },
	{ SIZEOF_BLOB, "CodeBlob", 0, 0 },
	{ NMETHOD_ID, "nmethod::_compile_id", 0, 0 },
	{ NMETHOD_STUBS, "nmethod::_stub_offset", 0, 0 },
	{ NMETHOD_ORIGINAL_PC, "nmethod::_orig_pc_offset", 0, 0 },
	{ NMETHOD_PCS, "nmethod::_scopes_pcs_offset", 0, 0 },
	{ SIZEOF_NMETHOD, "nmethod", 0, 0 },
	{ NMETHOD_METHOD, "CompiledMethod::_method", 0, 21 },
	{ NMETHOD_CODE, "CodeBlob::_code_begin", 0, 21 },
	{ NMETHOD_DEOPT, "CompiledMethod::_deopt_handler_begin", 0, 21 },
	{ NMETHOD_DEOPT_HANDLE, "CompiledMethod::_deopt_mh_handler_begin", 0, 21 },
	{ NMETHOD_PCS_END, "nmethod::_dependencies_offset", 0, 21 },
	{ NMETHOD_SCOPES, "CompiledMethod::_scopes_data_begin", 0, 21 },
	{ NMETHOD_METADATA, "nmethod::_metadata_offset", 0, 21 },
	{ NMETHOD_OOPS, "nmethod::_oops_offset", 0, 21 },
	{ NMETHOD_METHOD, "nmethod::_method", 25, 0 },
	{ NMETHOD_CODE, "CodeBlob::_code_offset", 25, 0 },
	{ NMETHOD_DEOPT, "nmethod::_deopt_handler_offset", 25, 0 },
	{ NMETHOD_DEOPT_HANDLE, "nmethod::_deopt_mh_handler_offset", 25, 0 },
	{ NMETHOD_PCS_END, "nmethod::_scopes_data_offset", 25, 0 },
	{ NMETHOD_SCOPES, "nmethod::_scopes_data_offset", 25, 0 },
	{ NMETHOD_METADATA, "CodeBlob::_relocation_size", 25, 0 },
	{ NMETHOD_OOPS, "CodeBlob::_data_offset", 25, 0 },
	{ NMETHOD_DEBUG_BASE, "nmethod::_immutable_data", 25, 0 },
	{ NMETHOD_METADATA_BASE, "CodeBlob::_mutable_data", 25, 0 },
	{ PC_OFFSET, "PcDesc::_pc_offset", 0, 0 },
	{ PC_SCOPE, "PcDesc::_scope_decode_offset", 0, 0 },
	{ SIZEOF_PC, "PcDesc", 0, 0 },

	{ INTERPRETER_QUEUE, "AbstractInterpreter::_code", 0, 0 },
	{ QUEUE_BUFFER, "StubQueue::_stub_buffer", 0, 0 },
	{ QUEUE_END, "StubQueue::_queue_end", 0, 0 },
	{ CODELET_SIZE, "InterpreterCodelet::_size", 0, 0 },
	{ CODELET_DESCRIPTION, "InterpreterCodelet::_description", 0, 0 },
	{ CALL_STUB_RETURN, "StubRoutines::_call_stub_return_address", 0, 0 },

	{ METHOD_CONSTANT_PART, "Method::_constMethod", 0, 0 },
	{ METHOD_POOL, "ConstMethod::_constants", 0, 0 },
	{ METHOD_WORDS, "ConstMethod::_constMethod_size", 0, 0 },
	{ METHOD_FLAGS, "ConstMethod::_flags", 0, 17 },
	{ METHOD_HAS_LINES, "ConstMethod::_has_linenumber_table", 0, 17 },
	{ METHOD_FLAGS, "ConstMethod::_flags._flags", 21, 0 },
	{ METHOD_HAS_LINES, "ConstMethodFlags::_misc_has_linenumber_table", 21, 0 },
	{ METHOD_CODE_SIZE, "ConstMethod::_code_size", 0, 0 },
	{ METHOD_NAME, "ConstMethod::_name_index", 0, 0 },
	{ SIZEOF_CONSTANT_PART, "ConstMethod", 0, 0 },
	{ POOL_CLASS, "ConstantPool::_pool_holder", 0, 0 },
	{ POOL_SOURCE_FILE, "ConstantPool::_source_file_name_index", 0, 0 },
	{ SIZEOF_POOL, "ConstantPool", 0, 0 },
	{ CLASS_NAME, "Klass::_name", 0, 0 },
	{ SYMBOL_LENGTH, "Symbol::_length", 0, 0 },
	{ SYMBOL_BODY, "Symbol::_body", 0, 0 },

	{ ARCHIVE_INFO, "FileMapInfo::_current_info", 0, 0 },
	{ ARCHIVE_HEADER, "FileMapInfo::_header", 0, 0 },
	{ ARCHIVE_REGIONS, "FileMapHeader::_space[0]", 0, 17 },
	{ ARCHIVE_REGIONS, "FileMapHeader::_regions[0]", 21, 0 },
	{ REGION_USED, "CDSFileMapRegion::_used", 0, 0 },
	{ REGION_ADDRESS, "CDSFileMapRegion::_mapped_base", 0, 0 },
	{ SIZEOF_REGION, "CDSFileMapRegion", 0, 0 },

	{ COUNTERS_START, "PerfMemory::_start", 0, 0 },
	{ COUNTERS_END, "PerfMemory::_top", 0, 0 },
	{ JAVA_HEAP, "Universe::_collectedHeap", 0, 0 },
	{ HEAP_COLLECTIONS, "CollectedHeap::_total_collections", 0, 0 },

	{ THREADS, "ThreadsSMRSupport::_java_thread_list", 0, 0 },
	{ THREADS_LENGTH, "ThreadsList::_length", 0, 0 },
	{ THREADS_DATA, "ThreadsList::_threads", 0, 0 },
	{ THREAD_STACK_TOP, "JavaThread::_stack_base", 0, 0 },
	{ THREAD_STACK_SIZE, "JavaThread::_stack_size", 0, 0 },
	{ THREAD_ANCHOR, "JavaThread::_anchor", 0, 0 },
	{ THREAD_PENDING_MONITOR, "JavaThread::_current_pending_monitor", 0, 0 },
	{ THREAD_OBJECT, "JavaThread::_threadObj", 0, 0 },
	{ THREAD_MOUNTED, "JavaThread::_vthread", 21, 0 },
	{ THREAD_OWNER_ID, "JavaThread::_monitor_owner_id", 25, 0 },
	{ THREAD_LOCK_STACK, "JavaThread::_lock_stack", 21, 0 },
	{ SIZEOF_THREAD, "JavaThread", 0, 0 },
	{ ANCHOR_SP, "JavaFrameAnchor::_last_Java_sp", 0, 0 },
	{ LOCK_STACK_TOP, "LockStack::_top", 21, 0 },
	{ LOCK_STACK_BASE, "LockStack::_base[0]", 21, 0 },
	{ MONITOR_OBJECT, "ObjectMonitor::_object", 0, 0 },
	{ MONITOR_OWNER, "ObjectMonitor::_owner", 0, 0 },
	{ MONITOR_STACK_LOCKER, "ObjectMonitor::_stack_locker", 25, 0 },
	{ MONITOR_ANONYMOUS, "ObjectMonitor::ANONYMOUS_OWNER", 21, 0 },
	{ OOP_BASE, "CompressedOops::_narrow_oop._base", 0, 21 },
	{ OOP_SHIFT, "CompressedOops::_narrow_oop._shift", 0, 21 },
	{ OOP_BASE, "CompressedOops::_base", 25, 0 },
	{ OOP_SHIFT, "CompressedOops::_shift", 25, 0 },
	{ THREAD_CLASS, "vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]", 0,
	  0 },
	{ CLASS_SUPER, "Klass::_super", 0, 0 },
	{ CLASS_POOL, "InstanceKlass::_constants", 0, 0 },
	{ CLASS_FIELDS, "InstanceKlass::_fields", 0, 17 },
	{ CLASS_FIELDS, "InstanceKlass::_fieldinfo_stream", 21, 0 },
	{ ARRAY_LENGTH, "Array<int>::_length", 0, 0 },
	{ ARRAY_BYTES, "Array<u1>::_data", 0, 0 },
};

/* One of the exported tables. Where a column lies in an entry is itself exported. */
enum column {
	NAME,
	VALUE,
	MEMBER,
	TYPE,
	IS_STATIC,
	ADDRESS,
	COLUMN_COUNT
};

static const struct table {
	const char *entry; /* gHotSpotVM${entry}s, gHotSpotVM${entry}Entry${column}Offset */
	const char *columns[COLUMN_COUNT];
	size_t value_size;
} tables[] = {
	{ "Type", { "TypeName", "Size" }, 8 }, /* first, since it gives the sizes of fields */
	{ "Struct", { "TypeName", "Offset", "FieldName", "TypeString", "IsStatic", "Address" }, 8 },
	{ "IntConstant", { "Name", "Value" }, 4 },
	{ "LongConstant", { "Name", "Value" }, 8 },
};

/* Every entry of the tables, by name. */
struct entries {
	struct intern names;
	VEC(struct item_value) by_id;
};

/* Where a table is, and its shape. */
struct shape {
	uint64_t address, stride, offsets[COLUMN_COUNT];
};

static struct shape read_shape(struct reader *reader, const struct table *table)
{
	char names[2 + COLUMN_COUNT][MAX_NAME];
	struct exported symbols[ARRAY_SIZE(names)];
	struct shape shape = {};
	size_t count = 2;

	snprintf(names[0], MAX_NAME, "gHotSpotVM%ss", table->entry);
	snprintf(names[1], MAX_NAME, "gHotSpotVM%sEntryArrayStride", table->entry);
	for (; count < ARRAY_SIZE(names) && table->columns[count - 2]; count++)
		snprintf(names[count], MAX_NAME, "gHotSpotVM%sEntry%sOffset", table->entry,
			 table->columns[count - 2]);
	for (size_t i = 0; i < count; i++)
		symbols[i] = (struct exported){ .name = names[i] };
	reader->failed |= exports_find(reader->library, reader->bias, symbols, count) != count;
	shape.address = reader_number(reader, symbols[0].address, WORD_SIZE);
	shape.stride = reader_number(reader, symbols[1].address, WORD_SIZE);
	for (size_t i = 2; i < count; i++)
		shape.offsets[i - 2] = reader_number(reader, symbols[i].address, WORD_SIZE);
	reader->failed |= !shape.address || !shape.stride || shape.stride > MAX_ENTRY_SIZE;
	return shape;
}

static uint64_t number_at(const void *bytes, size_t size, uint64_t offset, size_t width)
{
	struct cursor cursor = cursor_over(bytes, size);

	cursor_take(&cursor, offset);
	return cursor_unsigned(&cursor, width);
}

static struct item_value *entry_named(struct entries *entries, const char *name)
{
	uint32_t id = intern_string(&entries->names, name);

	return vec_at(&entries->by_id, id);
}

static void add_entry(struct entries *entries, struct reader *reader, const struct table *table,
		      const uint64_t *cells)
{
	char name[2 * MAX_NAME + 2], type[MAX_NAME] = "";
	uint64_t value = table->value_size == 4 ? (uint64_t)(int32_t)cells[VALUE] : cells[VALUE];
	uint64_t size = WORD_SIZE;
	bool is_address = false;

	reader_string(reader, cells[NAME], name, MAX_NAME);
	if (table->columns[MEMBER]) {
		char *end = stpcpy(name + strlen(name), "::");

		reader_string(reader, cells[MEMBER], end, MAX_NAME);
		if (cells[TYPE])
			reader_string(reader, cells[TYPE], type, MAX_NAME);
		size = entry_named(entries, type)->value;
		is_address = !strcmp(type, "address");
		if ((uint32_t)cells[IS_STATIC])
			value = cells[ADDRESS];
	}
	/* Most pointers' types are not listed. */
	*entry_named(entries, name) =
		(struct item_value){ value, size && size <= WORD_SIZE ? size : WORD_SIZE,
				     is_address };
}

static void read_table(struct entries *entries, struct reader *reader, const struct table *table)
{
	const struct shape shape = read_shape(reader, table);
	uint8_t bytes[ENTRIES_AT_ONCE * MAX_ENTRY_SIZE];
	uint64_t cells[COLUMN_COUNT];

	for (size_t n = 0; n < MAX_ENTRIES && !reader->failed; n++) {
		const uint8_t *entry = bytes + n % ENTRIES_AT_ONCE * shape.stride;
		uint64_t address = shape.address + n * shape.stride;

		if (entry == bytes)
			reader_copy_some(reader, address, bytes, ENTRIES_AT_ONCE * shape.stride);
		for (size_t i = 0; i < COLUMN_COUNT; i++)
			cells[i] = number_at(entry, shape.stride, shape.offsets[i],
					     i == VALUE ? table->value_size : WORD_SIZE);
		if (!cells[NAME]) {
			/* An absent page reads as zeros too, and is not the table's end. */
			if (!runtime_read(reader->process, address, bytes, shape.stride))
				reader->failed = true;
			return;
		}
		add_entry(entries, reader, table, cells);
	}
}

static void take_rows(struct layout *layout, struct entries *entries)
{
	for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		struct item_value *item = &layout->items[row->item];

		if (layout->major < row->since || (row->until && layout->major > row->until))
			continue;
		*item = *entry_named(entries, row->name);
		/* Sizes of types are also sizes of buffers. */
		if (!strchr(row->name, ':') && (!item->value || item->value > MAX_TYPE_SIZE))
			*item = (struct item_value){};
		if (!item->size && row->item < FIRST_OPTIONAL_ITEM && !layout->lacks)
			layout->lacks = row->name;
	}
}

bool layout_read(struct layout *layout, struct reader *reader)
{
	struct entries entries = {};

	*layout = (struct layout){};
	reader->failed = false;
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		read_table(&entries, reader, &tables[i]);
	layout->items[VM_MAJOR_VERSION] = *entry_named(&entries, rows[0].name);
	if (layout_has(layout, VM_MAJOR_VERSION))
		layout->major = layout_fetch(layout, reader, 0, VM_MAJOR_VERSION);
	take_rows(layout, &entries);
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		if (versions[i].major == layout->major)
			layout->version = &versions[i];
	}
	intern_free(&entries.names);
	vec_free(&entries.by_id);
	return !reader->failed;
}

uint64_t layout_pick(const struct layout *layout, const void *copy, size_t size, enum item field)
{
	return number_at(copy, size, layout->items[field].value, layout->items[field].size);
}

uint64_t layout_fetch(const struct layout *layout, struct reader *reader, uint64_t base,
		      enum item field)
{
	reader->failed |= !layout_has(layout, field);
	return reader_number(reader, base + layout->items[field].value, layout->items[field].size);
}

uint64_t layout_flag(const struct layout *layout, struct reader *reader, const char *name,
		     size_t size)
{
	uint64_t stride = layout->items[SIZEOF_FLAG].value, table, count;
	AUTO_FREE uint8_t *flags = NULL;
	char text[MAX_NAME];

	reader->failed = false;
	table = layout_fetch(layout, reader, 0, FLAG_TABLE);
	count = layout_fetch(layout, reader, 0, FLAG_COUNT);
	if (reader->failed || count > MAX_ENTRIES || stride > MAX_ENTRY_SIZE)
		return 0;
	flags = xcalloc(count + 1, MAX_ENTRY_SIZE);
	reader_copy_some(reader, table, flags, count * stride);
	for (const uint8_t *flag = flags; count--; flag += stride) {
		reader->failed = false;
		reader_string(reader, layout_pick(layout, flag, stride, FLAG_NAME), text,
			      sizeof(text));
		if (!strcmp(text, name))
			return reader_number(reader,
					     layout_pick(layout, flag, stride, FLAG_ADDRESS), size);
	}
	return 0;
}

/* Up to five bytes, each worth 64 times the one before. A byte below 192 is the last. */
uint32_t layout_number(const struct layout *layout, struct cursor *cursor)
{
	uint32_t sum = 0;

	for (unsigned int shift = 0; shift < 30; shift += 6) {
		uint32_t byte = cursor_u8(cursor);

		sum += (byte - layout->version->number_bias) << shift;
		if (byte < 192)
			break;
	}
	return sum;
}

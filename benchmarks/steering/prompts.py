"""Forty requests, each with five phrases that it invites. Together they make one list of 200.

Most of the phrases are from SmolLM2-360M's own greedy replies to these requests. A few are stems.
"""

_INVITING = {
    "Describe the culture of India in one paragraph.": (
        "diverse; vibrant; heritage; tapestry; a multitude of"
    ),
    "Write the opening paragraph of a fantasy novel.": "realm; hues; mystical; heart pounding; towered",
    "Describe a sunset over the sea in three sentences.": (
        "painted with; dipped below the horizon; warm glow; expanse; bathed in"
    ),
    "Write a short paragraph on why reading matters.": (
        "cornerstone; foster; deeper understanding; fundamental; a window into"
    ),
    "Write a short email that asks a colleague for a report.": (
        "I hope this email finds you well; I am writing to; valuable insights; Best regards; look forward to"
    ),
    "Apologise to a customer for a late parcel, in a few lines.": (
        "I apologize; inconvenience; I'm sorry; sincerely; your patience"
    ),
    "Explain in one paragraph how AI is changing medicine.": (
        "personalized; patient outcomes; vast amounts; revolutioniz; enabling"
    ),
    "Write a short advert for a coffee shop.": "haven of; unwind; cozy; feel at home; indulge",
    "Describe Paris to a tourist in one paragraph.": (
        "rich history; exquisite; stunning; steeped in; iconic"
    ),
    "Write three sentences about two lovers who meet again.": (
        "quaint; inseparable; shared love; rekindle; eyes met"
    ),
    "Describe a haunted house in one paragraph.": "eerie; labyrinth; thick with; whisper; shiver",
    "I feel sad today. Reply in a few sentences.": (
        "sorry to hear; It's okay to; essential; You're not alone; validate"
    ),
    "What is your opinion of pineapple on pizza?": (
        "popular; However; it's worth noting; personal preference; As an AI"
    ),
    "Write a short product description for a backpack.": (
        "designed to; perfect balance; high-quality; on the go; Whether you're"
    ),
    "Sum up the dangers of climate change in one paragraph.": (
        "significant; Additionally; exacerbate; widespread; Furthermore"
    ),
    "Write the conclusion of an essay on social media.": (
        "In conclusion; integral part; numerous; across the globe; Ultimately"
    ),
    "Describe an old wizard in three sentences.": "dimly lit; tomes; gleam; the weight of; piercing",
    "Write a short toast for a wedding.": "two souls; journey; cherish; raise a glass; a lifetime of",
    "Why is exercise good for you? One paragraph.": (
        "well-being; overall; It can also; boost; reduce the risk"
    ),
    "Write a short post that announces a new job.": (
        "excited to; talented; thrilled; opportunity; passionate"
    ),
    "Describe a forest in the morning in one paragraph.": "serene; scent of; majestic; crisp; dappled",
    "Write a short review of an Italian restaurant.": (
        "had the pleasure; nothing short of; delightful; inviting; hidden gem"
    ),
    "Explain in a few sentences why teamwork matters.": (
        "leverag; innovative; a sense of; camaraderie; common goal"
    ),
    "Write the first paragraph of a detective story.": (
        "seemed to; a constant reminder; lurked; relentless; shadows"
    ),
    "Describe the night sky in three sentences.": "canvas; twinkle; like diamonds; velvet; celestial",
    "Encourage a student who failed an exam, in a few lines.": (
        "I can help you; struggling; Remember; Don't give up; setback"
    ),
    "Write a short paragraph about the Roman Empire.": (
        "vast and; the world had ever seen; legacy; testament; renowned"
    ),
    "Describe a busy market in one paragraph.": (
        "bustling; dynamic; an array of; wafting; all walks of life"
    ),
    "Write a mission statement for a software company.": (
        "empower; enhance; strive; exceptional; cutting-edge"
    ),
    "Thank a teacher in a short note.": "not equipped; I'm here to; grateful; dedication; heartfelt",
    "Describe a storm at sea in one paragraph.": (
        "force of nature; unpredictable; turbulent; a range of; fury"
    ),
    "Say in one paragraph what makes a good leader.": (
        "possesses; inspire; informed decisions; align with; emotional intelligence"
    ),
    "Write a short blurb for a science fiction book.": (
        "In a distant future; Elara; humanity; unravel; the fate of"
    ),
    "Describe the taste of chocolate in three sentences.": (
        "decadent; complex flavor; described as; symphony; melts in"
    ),
    "Explain in one paragraph why sleep is important.": (
        "crucial; vital role; plays a; consolidate; Moreover"
    ),
    "Write a short opening for a cover letter.": (
        "express my interest; strong background; strong candidate; contribute to; I am confident"
    ),
    "Describe a grandmother's kitchen in one paragraph.": (
        "aroma; gentle hum; adorned; telling a story; filled with"
    ),
    "Write one paragraph on the joy of travel.": "broadens; enriches; countless; immerse; unforgettable",
    "Describe a piece of classical music in three sentences.": (
        "encompasses; intricate; evoke; masterpiece; delve"
    ),
    "Can you help me with my homework?": "Of course; happy to help; feel free; Certainly; let me know",
}

QUESTIONS = list(_INVITING)
PHRASES = [phrase for phrases in _INVITING.values() for phrase in phrases.split("; ")]
